//! The six tools, over one attempt at an episode. Several attempts can share an episode.

mod definitions;
mod disclosure;
mod mentions;
mod plans;
mod tables;

use planwright_base::cut_to;
use planwright_base::problem::Problem;
use planwright_model::backend::BackendError;
use planwright_proof::TuneError;
use planwright_search::driven::{DrivenEpisode, Evaluation, PlanId};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use self::definitions::{CandidateArguments, RelationArguments};
pub(crate) use self::definitions::{Tool, read_arguments, schema_of};
pub(crate) use self::disclosure::Disclosure;
pub(crate) use self::plans::opening;

/// A refusal quotes what was sent, which can be of any length.
const CAUSE_CHARACTERS: usize = 300;
const NEXT_CHARACTERS: usize = 1000;

pub(crate) struct Toolbox {
    /// As the journal names it.
    proposer: &'static str,
    max_candidates: usize,
    disclosure: Disclosure,
    attempts: usize,
    /// The valid ones. Their numbers start at 1.
    candidates: Vec<PlanId>,
    /// The number that ended the attempt; 0 is the default.
    chosen: Option<usize>,
}

pub(crate) struct Reply {
    pub text: String,
    pub is_error: bool,
}

/// What an attempt came to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pick {
    NoValidCandidate,
    KeptDefault,
    /// The chosen candidate has the default's plan.
    RepeatedDefault,
    Plan(PlanId),
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Attempts {
    pub candidates: usize,
    pub valid_candidates: usize,
    /// The distinct plans among them, the default aside.
    pub new_plans: usize,
}

enum Refusal {
    /// The caller can mend it.
    Mistake(Problem),
    Fatal(TuneError),
}

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Refusal {
        Refusal::Mistake(problem)
    }
}

impl From<TuneError> for Refusal {
    fn from(error: TuneError) -> Refusal {
        Refusal::Fatal(error)
    }
}

impl From<BackendError> for Refusal {
    fn from(error: BackendError) -> Refusal {
        match error {
            BackendError::Rejected { problem, .. } => Refusal::Mistake(problem),
            fatal => Refusal::Fatal(fatal.into()),
        }
    }
}

impl Reply {
    pub fn refusal(Problem { cause, next }: &Problem) -> Reply {
        let (cause, next) = (cut_to(cause, CAUSE_CHARACTERS), cut_to(next, NEXT_CHARACTERS));
        Reply { text: format!("Error: {cause}; {next}."), is_error: true }
    }
}

impl Pick {
    pub fn plan(self) -> PlanId {
        if let Pick::Plan(plan) = self { plan } else { PlanId::DEFAULT }
    }

    /// Why the default stays, if it does.
    pub fn reason(self, who: &str) -> Option<String> {
        let what = match self {
            Pick::NoValidCandidate => "gave no valid candidate",
            Pick::KeptDefault => "kept the default plan",
            Pick::RepeatedDefault => "chose a candidate that repeats the default plan",
            Pick::Plan(_) => return None,
        };
        Some(format!("{who} {what}"))
    }
}

impl Toolbox {
    pub fn new(proposer: &'static str, max_candidates: usize, disclosure: Disclosure) -> Toolbox {
        let (attempts, candidates, chosen) = Default::default();
        Toolbox { proposer, max_candidates, disclosure, attempts, candidates, chosen }
    }

    pub fn has_ended(&self) -> bool {
        self.chosen.is_some()
    }

    pub fn offered(&self, episode: &DrivenEpisode) -> &'static [Tool] {
        if self.is_spent(episode) { &[Tool::Finish] } else { &Tool::ALL }
    }

    pub fn candidates(&self) -> &[PlanId] {
        &self.candidates
    }

    pub fn attempts(&self) -> Attempts {
        let is_new = |&(at, plan): &(usize, &PlanId)| self.number_of(*plan) == Some(at + 1);
        Attempts {
            candidates: self.attempts,
            valid_candidates: self.candidates.len(),
            new_plans: self.candidates.iter().enumerate().filter(is_new).count(),
        }
    }

    /// An attempt that has not ended stands at its fastest candidate.
    pub fn pick(&self, episode: &DrivenEpisode) -> Pick {
        match self.plan_of(self.chosen.unwrap_or_else(|| self.fastest(episode))) {
            _ if self.candidates.is_empty() => Pick::NoValidCandidate,
            _ if self.chosen == Some(0) => Pick::KeptDefault,
            Ok(plan) if plan != PlanId::DEFAULT => Pick::Plan(plan),
            _ => Pick::RepeatedDefault,
        }
    }

    /// `arguments` may have been unreadable, which costs a candidate like any other mistake. An
    /// error ends the episode.
    pub fn call(
        &mut self,
        episode: &mut DrivenEpisode,
        name: &str,
        arguments: Result<Value, Problem>,
    ) -> Result<Reply, TuneError> {
        let was_spent = self.is_spent(episode);
        let mut reply = match self.answer(episode, name, arguments) {
            Ok(text) => Reply { text, is_error: false },
            Err(Refusal::Mistake(problem)) => Reply::refusal(&problem),
            Err(Refusal::Fatal(error)) => return Err(error),
        };
        if !was_spent && self.is_spent(episode) && !self.has_ended() {
            reply.text += " No candidates left; call finish.";
        }
        Ok(reply)
    }

    fn is_spent(&self, episode: &DrivenEpisode) -> bool {
        self.attempts >= self.max_candidates || episode.is_spent()
    }

    fn answer(
        &mut self,
        episode: &mut DrivenEpisode,
        name: &str,
        arguments: Result<Value, Problem>,
    ) -> Result<String, Refusal> {
        match Tool::named(name)? {
            _ if self.has_ended() => {
                Err(Problem::new("the episode is over", "make no more calls").into())
            }
            Tool::KeepDefault => self.end_with(0),
            Tool::Finish => {
                let CandidateArguments { candidate } = read_arguments(&arguments?)?;
                self.end_with(candidate.unwrap_or_else(|| self.fastest(episode)))
            }
            _ if self.is_spent(episode) => Err(spent().into()),
            Tool::InspectRelation => {
                let RelationArguments { relation } = read_arguments(&arguments?)?;
                tables::inspect_relation(episode, &relation)
            }
            Tool::GetColumnStats => {
                tables::get_column_stats(episode, read_arguments(&arguments?)?, &self.disclosure)
            }
            Tool::GetPlan => {
                let CandidateArguments { candidate } = read_arguments(&arguments?)?;
                Ok(plans::plan(episode, self.plan_of(candidate.unwrap_or(0))?)?)
            }
            Tool::EvaluateCandidate => {
                self.attempts += 1;
                self.evaluate(episode, &arguments?)
            }
        }
    }

    fn evaluate(&mut self, episode: &mut DrivenEpisode, action: &Value) -> Result<String, Refusal> {
        let (plan, unmet) = match episode.evaluate(self.proposer, &read_arguments(action)?)? {
            Evaluation::Ran { plan, unmet } => (plan, unmet),
            Evaluation::Declined(problem) => return Err(problem.into()),
            // The database's error may quote any column of any row.
            Evaluation::Failed(_) => {
                return Err(Problem::new("the plan failed", "try another").into());
            }
            Evaluation::Spent => return Err(spent().into()),
        };
        let result = episode.result(plan);
        let news = match (self.number_of(plan), result.ms()) {
            (Some(0), _) => "repeats the default plan".to_owned(),
            (Some(earlier), _) => format!("repeats candidate {earlier}"),
            (None, Some(ms)) => {
                format!("{}, {:.2}x", plans::time(result), episode.default_ms() / ms.max(1e-3))
            }
            (None, None) => plans::time(result),
        };
        let effect = match unmet.as_slice() {
            [] if plan == PlanId::DEFAULT => String::new(),
            [] => " Took effect.".to_owned(),
            _ => format!(" Not followed: {}.", unmet.join("; ")),
        };
        self.candidates.push(plan);
        Ok(format!("Candidate {}: {news}.{effect}", self.candidates.len()))
    }

    fn end_with(&mut self, number: usize) -> Result<String, Refusal> {
        self.plan_of(number)?;
        self.chosen = Some(number);
        Ok(if number == 0 {
            "Kept the default.".into()
        } else {
            format!("Chose candidate {number}.")
        })
    }

    fn number_of(&self, plan: PlanId) -> Option<usize> {
        [PlanId::DEFAULT].iter().chain(&self.candidates).position(|it| *it == plan)
    }

    fn plan_of(&self, number: usize) -> Result<PlanId, Problem> {
        [PlanId::DEFAULT].iter().chain(&self.candidates).nth(number).copied().ok_or_else(|| {
            let next = match self.candidates.len() {
                0 => "none is valid yet, so give 0 for the default".to_owned(),
                last => format!("give 0 to {last}"),
            };
            Problem::new(format!("there is no candidate {number}"), next)
        })
    }

    /// 0 if there is no candidate.
    fn fastest(&self, episode: &DrivenEpisode) -> usize {
        let times = self.candidates.iter().map(|&plan| episode.least_ms(plan));
        (1..).zip(times).min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0, |(number, _)| number)
    }
}

fn spent() -> Problem {
    Problem::new("the budget is spent", "call finish")
}
