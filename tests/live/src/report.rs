//! The table of findings.

use std::fmt;

use anyhow::Result;

use crate::say;

/// What was seen, and the value of the simulator's switch that does the same.
pub struct Finding {
    seen: String,
    value: Option<&'static str>,
}

impl Finding {
    pub fn of(seen: impl Into<String>, value: &'static str) -> Self {
        Self {
            seen: seen.into(),
            value: Some(value),
        }
    }

    pub fn whether(is_so: bool) -> Self {
        if is_so {
            Self::of("yes", "true")
        } else {
            Self::of("no", "false")
        }
    }

    /// Something that no value of the switch does.
    pub fn other(seen: impl Into<String>) -> Self {
        Self {
            seen: seen.into(),
            value: None,
        }
    }
}

#[derive(Default)]
pub struct Report {
    rows: Vec<[String; 3]>,
    failures: usize,
}

impl Report {
    pub async fn ask(
        &mut self,
        question: &str,
        switch: &str,
        probe: impl Future<Output = Result<Finding>>,
    ) {
        say(question);
        match probe.await {
            Ok(Finding {
                seen,
                value: Some(value),
            }) => self.add(question, &seen, &format!("`{switch}={value}`")),
            Ok(Finding { seen, value: None }) => {
                self.add(question, &seen, &format!("**no value of `{switch}`**"))
            }
            Err(error) => self.fail(question, &error, &format!("`{switch}`")),
        }
    }

    /// For what the simulator and hccmd take for granted. Returns whether it holds.
    pub async fn expect(&mut self, claim: &str, probe: impl Future<Output = Result<()>>) -> bool {
        say(claim);
        let result = probe.await;
        match &result {
            Ok(()) => self.add(claim, "holds", "–"),
            Err(error) => self.fail(claim, error, "–"),
        }
        result.is_ok()
    }

    pub fn skip(&mut self, question: &str, switch: &str, why: &str) {
        self.add(
            question,
            &format!("not checked: {why}"),
            &format!("`{switch}`"),
        );
    }

    pub fn is_clean(&self) -> bool {
        self.failures == 0
    }

    fn fail(&mut self, question: &str, error: &anyhow::Error, switch: &str) {
        self.failures += 1;
        self.add(question, &format!("**failed**: {error:#}"), switch);
    }

    fn add(&mut self, question: &str, seen: &str, switch: &str) {
        let cell = |text: &str| text.replace('|', "\\|").replace(char::is_control, " ");
        self.rows.push([question, seen, switch].map(cell));
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "| Assumption | Finding | Switch |\n|---|---|---|")?;
        let mut rows = self.rows.iter();
        rows.try_for_each(|cells| writeln!(f, "| {} |", cells.join(" | ")))
    }
}
