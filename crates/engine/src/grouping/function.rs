//! The engine's aggregates, as DataFusion calls them.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use arrow::array::{ArrayRef, BooleanArray};
use arrow::datatypes::{DataType, Field, FieldRef};
use datafusion_common::{Result, ScalarValue};
use datafusion_expr::function::{AccumulatorArgs, StateFieldsArgs};
use datafusion_expr::{
    AggregateUDF, AggregateUDFImpl, EmitTo, GroupsAccumulator, Signature, Volatility,
};
use planwright_aggregates::{Accumulator, Aggregator, Targets};
use planwright_values::Column;

use crate::errors::external;

pub(super) struct Function {
    aggregator: Aggregator,
    /// It tells functions apart.
    output: Column,
    signature: Signature,
}

impl Function {
    pub fn udf(aggregator: Aggregator, output: Column) -> Arc<AggregateUDF> {
        let signature = Signature::variadic_any(Volatility::Immutable);
        Arc::new(Function { aggregator, output, signature }.into())
    }

    fn start(&self) -> Running {
        Running { accumulator: self.aggregator.accumulator(), aggregator: self.aggregator.clone() }
    }
}

impl AggregateUDFImpl for Function {
    fn name(&self) -> &str {
        "aggregate"
    }

    fn signature(&self) -> &Signature {
        &self.signature
    }

    fn return_type(&self, _: &[DataType]) -> Result<DataType> {
        Ok(self.output.ty.arrow())
    }

    fn state_fields(&self, args: StateFieldsArgs) -> Result<Vec<FieldRef>> {
        Ok(vec![Arc::new(Field::new(args.name, DataType::LargeBinary, true))])
    }

    fn accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn datafusion_expr::Accumulator>> {
        Ok(Box::new(self.start()))
    }

    fn groups_accumulator_supported(&self, _: AccumulatorArgs) -> bool {
        true
    }

    fn create_groups_accumulator(&self, _: AccumulatorArgs) -> Result<Box<dyn GroupsAccumulator>> {
        Ok(Box::new(self.start()))
    }
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.output.fmt(f)
    }
}

impl PartialEq for Function {
    fn eq(&self, other: &Function) -> bool {
        self.output == other.output
    }
}

impl Eq for Function {}

impl Hash for Function {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.output.hash(state);
    }
}

struct Running {
    aggregator: Aggregator,
    accumulator: Box<dyn Accumulator>,
}

impl Running {
    fn count(&self, emit: EmitTo) -> usize {
        match emit {
            EmitTo::All => self.accumulator.groups(),
            EmitTo::First(groups) => groups,
        }
    }
}

impl fmt::Debug for Running {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} groups", self.accumulator.groups())
    }
}

impl GroupsAccumulator for Running {
    fn update_batch(
        &mut self,
        inputs: &[ArrayRef],
        groups: &[usize],
        filter: Option<&BooleanArray>,
        count: usize,
    ) -> Result<()> {
        self.accumulator.update(inputs, Targets::Each(groups, count), filter).map_err(external)
    }

    fn merge_batch(&mut self, states: &[ArrayRef], groups: &[usize], count: usize) -> Result<()> {
        self.accumulator.merge(&states[0], Targets::Each(groups, count)).map_err(external)
    }

    fn state(&mut self, emit: EmitTo) -> Result<Vec<ArrayRef>> {
        Ok(vec![self.accumulator.state(self.count(emit))])
    }

    fn evaluate(&mut self, emit: EmitTo) -> Result<ArrayRef> {
        self.accumulator.finish(self.count(emit)).map_err(external)
    }

    fn convert_to_state(
        &self,
        inputs: &[ArrayRef],
        filter: Option<&BooleanArray>,
    ) -> Result<Vec<ArrayRef>> {
        let (mut alone, rows) = (self.aggregator.accumulator(), inputs[0].len());
        let groups: Vec<_> = (0..rows).collect();
        alone.update(inputs, Targets::Each(&groups, rows), filter).map_err(external)?;
        Ok(vec![alone.state(rows)])
    }

    fn size(&self) -> usize {
        self.accumulator.size()
    }
}

impl datafusion_expr::Accumulator for Running {
    fn update_batch(&mut self, inputs: &[ArrayRef]) -> Result<()> {
        self.accumulator.update(inputs, Targets::One(inputs[0].len()), None).map_err(external)
    }

    fn merge_batch(&mut self, states: &[ArrayRef]) -> Result<()> {
        self.accumulator.merge(&states[0], Targets::One(states[0].len())).map_err(external)
    }

    fn state(&mut self) -> Result<Vec<ScalarValue>> {
        Ok(vec![ScalarValue::try_from_array(&self.accumulator.state(1), 0)?])
    }

    fn evaluate(&mut self) -> Result<ScalarValue> {
        ScalarValue::try_from_array(&self.accumulator.finish(1).map_err(external)?, 0)
    }

    fn size(&self) -> usize {
        self.accumulator.size()
    }
}
