//! What a notice means for a reader, in the reader's language.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caveat {
    /// With the feed's name.
    Dead(String),
    Quiet(String),
    Summaries,
    Limit,
    Repeats,
    Delivery,
}

/// That the edition is plain, and then each caveat in its order.
type Sentences = [&'static str; 7];

const ENGLISH: Sentences = [
    "Plain edition: ranked without a model, with the feeds' own text.",
    "Could not read {}.",
    "{} has stopped giving news.",
    "Some items have no summary or topic.",
    "Some items were left out.",
    "Some items may be repeats.",
    "This edition did not reach every destination.",
];
#[rustfmt::skip]
const TRANSLATIONS: [(&str, Sentences); 7] = [
    ("ja", ["簡易版：言語モデルを使わずに並べ、各フィードの文章をそのまま載せています。", "{}を取得できませんでした。",
        "{}の更新が止まっています。", "一部の記事には要約または分類がありません。", "一部の記事は掲載していません。",
        "一部の記事は以前の号と重複している可能性があります。", "この号は一部の配信先に届いていません。"]),
    ("zh", ["简易版：未使用语言模型排序，内容为订阅源原文。", "无法读取{}。", "{}已停止更新。", "部分条目没有摘要或分类。",
        "部分条目未收录。", "部分条目可能重复。", "本期未能送达所有渠道。"]),
    ("ko", ["간이판: 언어 모델 없이 정렬했으며 피드의 원문을 그대로 싣습니다.", "{} 피드를 읽지 못했습니다.",
        "{} 피드의 업데이트가 멈췄습니다.", "일부 기사에는 요약이나 분류가 없습니다.", "일부 기사는 실리지 않았습니다.",
        "일부 기사는 중복될 수 있습니다.", "이번 호가 일부 수신처에 전달되지 않았습니다."]),
    ("es", ["Edición básica: ordenada sin modelo, con el texto de las propias fuentes.", "No se pudo leer {}.",
        "{} ha dejado de publicar.", "Algunas noticias no tienen resumen o tema.", "Se omitieron algunas noticias.",
        "Algunas noticias pueden estar repetidas.", "Esta edición no llegó a todos los destinos."]),
    ("fr", ["Édition simple : classée sans modèle, avec le texte des flux.", "Impossible de lire {}.",
        "{} ne publie plus.", "Certains articles n'ont pas de résumé ou de rubrique.", "Certains articles ont été omis.",
        "Certains articles ont peut-être déjà paru.", "Cette édition n'a pas atteint tous ses destinataires."]),
    ("de", ["Einfache Ausgabe: ohne Modell geordnet, mit dem Text der Feeds.", "{} konnte nicht gelesen werden.",
        "{} liefert keine Meldungen mehr.", "Einigen Meldungen fehlt die Zusammenfassung oder das Thema.",
        "Einige Meldungen wurden ausgelassen.", "Einige Meldungen könnten sich wiederholen.",
        "Diese Ausgabe hat nicht alle Empfänger erreicht."]),
    ("pt", ["Edição simples: ordenada sem modelo, com o texto das próprias fontes.", "Não foi possível ler {}.",
        "{} deixou de publicar.", "Algumas notícias não têm resumo ou tema.", "Algumas notícias foram omitidas.",
        "Algumas notícias podem estar repetidas.", "Esta edição não chegou a todos os destinos."]),
];

/// In English, a notice is shown as the owner is told it, where that text is at hand.
pub fn for_readers(notices: &[(String, Caveat)], is_plain: bool, tag: &str) -> Vec<String> {
    let translated = TRANSLATIONS
        .iter()
        .find(|(known, _)| tag.split('-').next() == Some(known));
    let [plain, dead, quiet, summaries, limit, repeats, delivery] =
        translated.map_or(ENGLISH, |it| it.1);
    let sentence = |(text, caveat): &(String, Caveat)| match caveat {
        _ if translated.is_none() && !text.is_empty() => Some(text.clone()),
        Caveat::Dead(name) => Some(dead.replace("{}", name)),
        Caveat::Quiet(name) => Some(quiet.replace("{}", name)),
        Caveat::Summaries => (!is_plain).then(|| summaries.to_owned()),
        Caveat::Limit => Some(limit.to_owned()),
        Caveat::Repeats => Some(repeats.to_owned()),
        Caveat::Delivery => Some(delivery.to_owned()),
    };
    is_plain
        .then(|| plain.to_owned())
        .into_iter()
        .chain(notices.iter().filter_map(sentence))
        .unique()
        .collect()
}
