//! Something that `init` tells a person about one file.

pub struct InitNote {
    pub text: String,
    /// Lines of YAML, with their indentation.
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
