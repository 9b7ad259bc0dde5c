//! `docs/development/simulation.svg`: a bar for each strategy, in a panel for each figure.

use super::assumptions::SLOTS;
use super::score::Score;
use super::study::{Study, hours};

const NAMES_WIDTH: f64 = 200.0;
const PANEL_WIDTH: f64 = 185.0;
const LONGEST_BAR: f64 = 120.0;
const FIRST_ROW: f64 = 108.0;
const ROW_HEIGHT: f64 = 30.0;
/// The picture has a background of its own, since a page's theme need not be the browser's.
const STYLE: &str = "
text{font:13px sans-serif;fill:#1f2328}.strong{font-weight:600}.soft{fill:#59636e}
.page{fill:#fff}.own{fill:#0969da}.other{fill:#afb8c1}
@media(prefers-color-scheme:dark){
text{fill:#f0f6fc}.soft{fill:#9198a1}.page{fill:#0d1117}.own{fill:#4493f8}.other{fill:#59636e}
}
";

struct Panel {
    title: &'static str,
    unit: &'static str,
    decimals: usize,
    has_oracle: bool,
    value: fn(&Score) -> f64,
}

const PANELS: [Panel; 4] = [
    Panel {
        title: "No full delivery",
        unit: "days a year",
        decimals: 1,
        has_oracle: true,
        value: |score| SLOTS as f64 - score.full_total() as f64 / score.years(),
    },
    Panel {
        title: "Longest unnoticed",
        unit: "hours",
        decimals: 0,
        has_oracle: false,
        value: |score| hours(score.longest_unnoticed()),
    },
    Panel {
        title: "Wasted requests",
        unit: "a year",
        decimals: 0,
        has_oracle: true,
        value: |score| score.wasted as f64 / score.years(),
    },
    Panel {
        title: "Messages",
        unit: "a year",
        decimals: 0,
        has_oracle: false,
        value: Score::messages_a_year,
    },
];

pub fn svg(study: &Study) -> String {
    let rows: Vec<_> = study
        .strategies()
        .chain([("Oracle", &study.oracle)])
        .collect();
    let width = NAMES_WIDTH + PANEL_WIDTH * PANELS.len() as f64;
    let height = row_middle(rows.len());
    let title = format!(
        "A daily job, over {} simulated job-years. Shorter is better.",
        study.guard.years()
    );
    let mut parts = vec![
        format!(
            r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" role="img">"#
        ),
        format!("<title>{title}</title>"),
        format!("<style>{STYLE}</style>"),
        format!(r#"<rect width="{width}" height="{height}" rx="6" class="page"/>"#),
        text(16.0, 24.0, "strong", &title),
    ];
    for (row, (name, score)) in rows.iter().enumerate() {
        parts.push(text(
            16.0,
            row_middle(row),
            if std::ptr::eq(*score, &study.guard) {
                "strong"
            } else {
                ""
            },
            name,
        ));
    }
    for (column, panel) in PANELS.iter().enumerate() {
        parts.extend(panel.draw(study, &rows, NAMES_WIDTH + PANEL_WIDTH * column as f64));
    }
    parts.join("\n") + "\n</svg>\n"
}

impl Panel {
    fn draw(&self, study: &Study, rows: &[(&str, &Score)], left: f64) -> Vec<String> {
        let shown = &rows[..rows.len() - usize::from(!self.has_oracle)];
        let most = shown
            .iter()
            .map(|(_, score)| (self.value)(score))
            .fold(f64::MIN_POSITIVE, f64::max);
        let mut parts = vec![
            text(left, 60.0, "strong", self.title),
            text(left, 78.0, "soft", self.unit),
        ];
        for (row, (_, score)) in shown.iter().enumerate() {
            let value = (self.value)(score);
            let length = LONGEST_BAR * value / most;
            let top = row_middle(row) - 9.0;
            let (bar, class) = if std::ptr::eq(*score, &study.guard) {
                ("own", "strong")
            } else {
                ("other", "")
            };
            parts.push(format!(
                r#"<rect x="{left}" y="{top}" width="{length:.1}" height="18" class="{bar}"/>"#
            ));
            parts.push(text(
                left + length + 6.0,
                row_middle(row),
                class,
                &format!("{value:.*}", self.decimals),
            ));
        }
        parts
    }
}

fn row_middle(row: usize) -> f64 {
    FIRST_ROW + ROW_HEIGHT * row as f64
}

fn text(left: f64, middle: f64, class: &str, words: &str) -> String {
    format!(
        r#"<text x="{left:.1}" y="{:.1}" class="{class}">{words}</text>"#,
        middle + 4.5
    )
}
