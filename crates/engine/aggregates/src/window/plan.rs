//! Chooses how each call runs, and what it must see.

use planwright_types::{Context, Error, Expr, Result, Type, build};

use super::Call;
use super::chunk::{Columns, Reach};
use super::frames::Frames;
use super::ordered::{MovingMode, MovingQuantiles};
use super::positional::{OtherRow, Ranking, Target};
use super::source::Source;
use super::totals::Totals;
use crate::quantiles::Quantiles;
use crate::resolve::plain;
use crate::{
    Aggregate, Aggregator, Bound, Exclude, Frame, FrameUnit, SortKey, WindowCall, WindowFunction,
};

pub(super) struct Planned {
    pub call: Box<dyn Call>,
    pub reach: Reach,
    /// What it builds for a chunk: so many bytes a row, and so many copies of the columns.
    pub row_bytes: usize,
    pub copies: usize,
}

pub(super) struct Planner<'a> {
    pub columns: Columns,
    pub passing: Columns,
    pub order: &'a [SortKey],
    pub context: &'a Context,
}

impl WindowCall {
    /// Whether it matters which rows are peers.
    pub(super) fn tells_peers(&self) -> bool {
        let Frame { unit, start, end, exclude } = &self.frame;
        let bounded = *start != Bound::Unbounded || *end != Bound::Unbounded;
        match self.function {
            WindowFunction::Positional {
                name: "row_number" | "ntile" | "lag" | "lead", ..
            } => false,
            WindowFunction::Positional { name, .. } if !name.ends_with("_value") => true,
            _ => (bounded && *unit != FrameUnit::Rows) || *exclude != Exclude::NoOthers,
        }
    }

    /// Whether the result shows the order in which peers arrive.
    pub fn shows_order_of_peers(&self) -> bool {
        match &self.function {
            WindowFunction::Positional { name, .. } => {
                !matches!(*name, "rank" | "dense_rank" | "percent_rank" | "cume_dist")
            }
            WindowFunction::Aggregate(call) => {
                let rounds = call.args.iter().any(|arg| arg.ty.is_float());
                let picks = call.name.starts_with("arg_") || !call.order.is_empty();
                self.frame.unit == FrameUnit::Rows
                    || call.depends_on_input_order()
                    || rounds
                    || picks
            }
        }
    }
}

impl Planner<'_> {
    pub fn plan(&mut self, call: &WindowCall) -> Result<Planned> {
        match &call.function {
            WindowFunction::Aggregate(aggregate) => self.aggregate(aggregate, &call.frame),
            WindowFunction::Positional { name, args, ignore_nulls, ty } => {
                self.positional(name, args, *ignore_nulls, ty, &call.frame)
            }
        }
    }

    fn frames(&mut self, frame: &Frame) -> Result<Frames> {
        Frames::new(frame, self.order, &mut self.columns, self.context)
    }

    fn is_whole(&self, frame: &Frame) -> bool {
        let all_are_peers = self.order.is_empty() && frame.unit != FrameUnit::Rows;
        let is_open = |bound: &Bound| {
            *bound == Bound::Unbounded || (all_are_peers && *bound == Bound::CurrentRow)
        };
        is_open(&frame.start) && is_open(&frame.end) && frame.exclude == Exclude::NoOthers
    }

    fn totals(&mut self, function: Aggregator, call: &Aggregate) -> Planned {
        let totals = Totals {
            accumulator: function.accumulator(),
            inputs: function.inputs.into_iter().map(|input| self.passing.add(input)).collect(),
            filter: call.filter.clone().map(|filter| self.passing.add(filter)),
            max_bytes: self.context.max_bytes,
            finished: 0..0,
            results: None,
        };
        Planned { call: Box::new(totals), reach: Reach::Partition, row_bytes: 0, copies: 0 }
    }

    fn aggregate(&mut self, call: &Aggregate, frame: &Frame) -> Result<Planned> {
        let function = Aggregator::new(call, self.context)?;
        if self.is_whole(frame) && !call.drops_duplicates() {
            return Ok(self.totals(function, call));
        }
        let Aggregator { inputs, keeps_rows, required, fold } = function;
        let keys = call.args.iter().filter(|_| call.drops_duplicates());
        let source = Source {
            frames: self.frames(frame)?,
            distinct: keys.map(|arg| self.columns.add(build::key(arg.clone()))).collect(),
            inputs: inputs.into_iter().map(|input| self.columns.add(input)).collect(),
            required,
            is_sorted: !self.order.is_empty(),
            filter: call.filter.clone().map(|filter| self.columns.add(filter)),
            max_bytes: self.context.max_bytes,
        };
        let plain = source.distinct.is_empty();
        let running = plain && !keeps_rows && source.frames.only_grow();
        // Ties of a mode go to the value that the partition has first.
        let reach =
            if call.name == "mode" { Reach::Partition } else { source.frames.reach(running) };
        let (row_bytes, copies) = match source.inputs.len() {
            0 => (2, 0),
            _ if keeps_rows || !plain => (80, 2),
            _ => (24, 1),
        };
        let call: Box<dyn Call> = match call.name {
            "quantile_cont" | "quantile_disc" if plain => {
                Box::new(MovingQuantiles::new(Quantiles::new(call, self.context)?, source))
            }
            "mode" if plain && call.order.is_empty() => Box::new(MovingMode::new(source)),
            _ => fold.over_frames(source),
        };
        Ok(Planned { call, reach, row_bytes, copies })
    }

    fn positional(
        &mut self,
        name: &str,
        args: &[Expr],
        ignore_nulls: bool,
        ty: &Type,
        frame: &Frame,
    ) -> Result<Planned> {
        let ranking = |ranking: Ranking, reach| {
            Ok(Planned { call: Box::new(ranking), reach, row_bytes: 0, copies: 0 })
        };
        match (name, args) {
            ("row_number", _) => ranking(Ranking::RowNumber, Reach::Rows(0)),
            ("rank", _) => ranking(Ranking::Rank, Reach::Rows(0)),
            ("dense_rank", _) => ranking(Ranking::DenseRank, Reach::Rows(0)),
            ("percent_rank", _) => ranking(Ranking::PercentRank, Reach::Partition),
            ("cume_dist", _) => ranking(Ranking::CumeDist, Reach::Partition),
            ("ntile", [buckets]) => ranking(
                Ranking::Ntile(self.columns.number(buckets, self.context)),
                Reach::Partition,
            ),
            ("first_value" | "last_value", [value]) => {
                let name = if name == "first_value" { "first" } else { "last" };
                let filter = ignore_nulls.then(|| build::is_not_null(value.clone()));
                self.aggregate(
                    &Aggregate { filter, ..plain(name, args.to_vec(), ty.clone()) },
                    frame,
                )
            }
            ("lag" | "lead" | "nth_value", [value, number, default @ ..]) => {
                let number = self.columns.number(number, self.context);
                let target = match name {
                    "nth_value" => Target::Nth(self.frames(frame)?),
                    _ => Target::Neighbour {
                        sign: if name == "lag" { -1 } else { 1 },
                        default: default.first().map(|it| self.columns.add(it.clone())),
                    },
                };
                let reach = match &target {
                    Target::Nth(frames) => frames.reach(false),
                    Target::Neighbour { .. } if ignore_nulls => Reach::Partition,
                    Target::Neighbour { .. } => Reach::of(number),
                };
                let (value, max_bytes) = (self.columns.add(value.clone()), self.context.max_bytes);
                let valid = ignore_nulls.then(Vec::new);
                let call = Box::new(OtherRow { target, value, number, max_bytes, valid });
                Ok(Planned { call, reach, row_bytes: 16, copies: 0 })
            }
            _ => Err(Error::internal(format!("there is no window function {name}"))),
        }
    }
}
