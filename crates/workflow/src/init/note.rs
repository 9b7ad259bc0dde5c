//! A note that the `init` command prints about one workflow file, such as what it changed or could not change.

pub struct InitNote {
    pub text: String,
    /// Lines of YAML, with their indentation, that the person can paste into the file.
    pub to_paste: Vec<String>,
}

impl From<String> for InitNote {
    fn from(text: String) -> Self {
        Self {
            text,
            to_paste: Vec::new(),
        }
    }
}

impl From<&str> for InitNote {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}
