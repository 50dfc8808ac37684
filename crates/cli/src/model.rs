//! The options of every command in which a language model proposes.

use std::time::Duration;

use clap::Args;
use planwright_agent::RolloutLimits;
use planwright_agent::model::{Endpoint, Model, ModelStats, Settings};

use crate::arguments::{count_up_to, duration};
use crate::failure::Failure;
use crate::signals;

#[derive(Args)]
#[command(next_help_heading = "Model")]
pub struct ModelOptions {
    /// Let this model propose. It is sent the SQL, the plans and, on request, column statistics
    #[arg(long, value_name = "NAME", requires = "model_url")]
    model: Option<String>,
    /// An OpenAI-compatible server; its key is read from PLANWRIGHT_API_KEY or OPENAI_API_KEY
    #[arg(long, value_name = "URL", requires = "model")]
    model_url: Option<String>,
    /// Give the built-in search what the model leaves of the budget
    #[arg(long, requires = "model")]
    pub with_search: bool,
    /// Conversations for each statement; they share its budget and one final choice
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = count_up_to(256), requires = "model")]
    rollouts: usize,
    /// Candidates in a rollout, valid or not [default: its share of --budget]
    #[arg(long, value_name = "N", value_parser = count_up_to(1000), requires = "model")]
    candidates: Option<usize>,
    /// The model's messages in a rollout [default: twice the candidates, plus 6]
    #[arg(long, value_name = "N", value_parser = count_up_to(10_000), requires = "model")]
    turns: Option<usize>,
    /// Tokens read and written in a rollout
    #[arg(long, value_name = "N", default_value_t = 200_000, value_parser = count_up_to(1 << 30), requires = "model")]
    tokens: usize,
    /// Tokens written in one message
    #[arg(long, value_name = "N", default_value_t = 2048, value_parser = count_up_to(1 << 20), requires = "model")]
    reply_tokens: usize,
    /// From 0 to 2 [default: the server's]
    #[arg(long, value_parser = temperature, requires = "model")]
    temperature: Option<f64>,
    /// For one request to the model
    #[arg(long, value_name = "TIME", default_value = "2m", value_parser = duration, requires = "model")]
    model_timeout: Duration,
    #[arg(long, help = WITHHOLD_HELP)]
    pub withhold_values: bool,
}

pub const WITHHOLD_HELP: &str =
    "Send the model no samples, captured literals or column values, even of filtered columns";

impl ModelOptions {
    /// `None` without `--model`.
    pub fn model(&self, budget: usize) -> Result<Option<Model>, Failure> {
        let Some((name, url)) = self.model.clone().zip(self.model_url.as_ref()) else {
            return Ok(None);
        };
        let ModelOptions { rollouts, turns, temperature, with_search, withhold_values, .. } = *self;
        if budget < 2 {
            let cause = "--budget leaves the model no plan but the default";
            return Err(Failure::bad_input(cause, "give 2 or more"));
        }
        let sharers = rollouts * if with_search { 2 } else { 1 };
        let candidates = self.candidates.unwrap_or(((budget - 1) / sharers).max(1));
        let settings = Settings {
            name,
            endpoint: Endpoint::new(url)?,
            timeout: self.model_timeout,
            temperature,
            rollouts,
            limits: RolloutLimits::new(candidates, turns, withhold_values),
            tokens: self.tokens as u64,
            reply_tokens: self.reply_tokens as u64,
            with_search,
        };
        Ok(Some(Model::new(settings, signals::catch()?)))
    }
}

pub fn summary(stats: &ModelStats) -> String {
    let ModelStats { valid_candidates, candidates, rollouts, .. } = stats;
    let tokens = stats.tokens();
    format!(
        "The model: {valid_candidates} of {candidates} candidates valid; rollouts: {rollouts}; tokens: {tokens}."
    )
}

fn temperature(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|it| (0.0..=2.0).contains(it)).ok_or("give a number from 0 to 2")
}
