//! Arithmetic on numbers. A NULL row holds any value, so only other rows may fail.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, BooleanArray, PrimitiveArray, new_null_array};
use arrow::buffer::NullBuffer;
use arrow::datatypes::{
    ArrowPrimitiveType, Decimal128Type, Decimal256Type, Float32Type, Float64Type, Int32Type,
    Int64Type, UInt64Type, i256,
};
use num_traits::{CheckedRem, Float, PrimInt, WrappingAdd, WrappingMul, WrappingSub};

use super::logic::filled;
use crate::ArithmeticOp::{
    self, Add, Divide, IntegerDivide, Multiply, Negate, Remainder, Subtract,
};
use crate::cast::{POWERS_OF_TEN, cast};
use crate::{Context, Datum, Error, Result, Type, Value, bignum, rows};

pub struct Operation<'a> {
    pub op: ArithmeticOp,
    pub checked: bool,
    /// With one argument, it stands on both sides.
    pub args: &'a [Datum],
    pub types: Vec<&'a Type>,
    pub ty: &'a Type,
    pub rows: usize,
}

impl Operation<'_> {
    pub fn evaluate(&self, context: &Context) -> Result<ArrayRef> {
        if self.args.iter().any(|arg| arg.stands_for_all() && arg.held().is_null(0)) {
            return Ok(new_null_array(&self.ty.arrow(), self.rows));
        }
        match self.ty {
            Type::Integer => self.integers::<Int32Type>(),
            Type::BigInt => self.integers::<Int64Type>(),
            Type::UBigInt => self.integers::<UInt64Type>(),
            Type::HugeInt => self.wide(i128::MIN, i128::MAX),
            Type::Decimal { precision, .. } => {
                let max = POWERS_OF_TEN[usize::from(*precision)] - 1;
                self.wide(-max, max)
            }
            Type::UHugeInt => self.apply::<Decimal256Type>(|a, b| {
                Some(i256::from_parts(checked(self.op, a.to_parts().0, b.to_parts().0)?, 0))
            }),
            Type::Float => self.floats::<Float32Type>(),
            Type::Double => self.floats::<Float64Type>(),
            Type::BigNum => self.bignums(context),
            _ => self.narrow(context),
        }
    }

    fn integers<T>(&self) -> Result<ArrayRef>
    where
        T: ArrowPrimitiveType<
            Native: PrimInt + CheckedRem + WrappingAdd + WrappingSub + WrappingMul,
        >,
    {
        // Each arm names its operator, so that its loop holds no branch on it.
        match (self.op, self.checked) {
            (Add, false) => self.apply::<T>(|a, b| Some(a.wrapping_add(&b))),
            (Subtract, false) => self.apply::<T>(|a, b| Some(a.wrapping_sub(&b))),
            (Multiply, false) => self.apply::<T>(|a, b| Some(a.wrapping_mul(&b))),
            (Add, true) => self.apply::<T>(|a, b| checked(Add, a, b)),
            (Subtract, true) => self.apply::<T>(|a, b| checked(Subtract, a, b)),
            (Multiply, true) => self.apply::<T>(|a, b| checked(Multiply, a, b)),
            (op, _) => self.apply::<T>(|a, b| checked(op, a, b)),
        }
    }

    /// Decimals and HUGEINT, whose results must lie within these bounds.
    fn wide(&self, min: i128, max: i128) -> Result<ArrayRef> {
        let within = |result: Option<i128>| result.filter(|it| (min..=max).contains(it));
        match (self.op, self.checked) {
            (Multiply, true) => self.apply::<Decimal128Type>(|a, b| {
                within(match (i64::try_from(a), i64::try_from(b)) {
                    (Ok(a), Ok(b)) => Some(i128::from(a).wrapping_mul(b.into())),
                    _ => a.checked_mul(b),
                })
            }),
            (op @ (Add | Subtract), true) if max < i128::MAX => {
                self.apply::<Decimal128Type>(|a, b| within(checked(op, a, b)))
            }
            _ => self.integers::<Decimal128Type>(),
        }
    }

    /// The small integer types borrow the loops of BIGINT.
    fn narrow(&self, context: &Context) -> Result<ArrayRef> {
        let widen = |arg: &Datum| {
            Ok(arg.holding(cast(arg.held(), self.ty, &Type::BigInt, false, context)?))
        };
        let args = &self.args.iter().map(widen).collect::<Result<Vec<_>>>()?;
        let types = vec![&Type::BigInt; args.len()];
        let wide = Operation { args, types, ty: &Type::BigInt, ..*self }.evaluate(context)?;
        let result = cast(&wide, &Type::BigInt, self.ty, true, context)?;
        if result.null_count() == wide.null_count() {
            return Ok(result);
        }
        let failed = (0..self.rows).position(|row| wide.is_valid(row) && result.is_null(row));
        Err(self.failure(failed.unwrap_or(0))?)
    }

    fn floats<T: ArrowPrimitiveType<Native: Float>>(&self) -> Result<ArrayRef> {
        match self.op {
            Add => self.apply::<T>(|a, b| Some(a + b)),
            Subtract => self.apply::<T>(|a, b| Some(a - b)),
            Multiply => self.apply::<T>(|a, b| Some(a * b)),
            Divide => self.apply::<T>(|a, b| Some(a / b)),
            op => self.apply::<T>(|a, b| match op {
                Negate => Some(-a),
                Remainder => (!self.checked || b != num_traits::zero()).then(|| a % b),
                _ => (b != num_traits::zero()).then(|| a / b),
            }),
        }
    }

    fn bignums(&self, context: &Context) -> Result<ArrayRef> {
        let sides = self.sides().map(|it| (it.held().as_binary::<i32>(), it.stands_for_all()));
        let present = BooleanArray::new(filled(self.rows, true), self.nulls());
        let sums = rows::binaries(&present, context.max_bytes, &mut |row, out| {
            let [a, b] = sides.map(|(array, scalar)| array.value(if scalar { 0 } else { row }));
            let a = if self.op == Negate { &[] } else { a };
            let short = bignum::decode_i256(a).zip(bignum::decode_i256(b)).and_then(|(a, b)| {
                if self.op == Add { a.checked_add(b) } else { a.checked_sub(b) }
            });
            match short {
                Some(result) => bignum::encode_i256(result, out),
                None => {
                    let (a, b) = (bignum::decode(a), bignum::decode(b));
                    bignum::encode(&if self.op == Add { a + b } else { a - b }, out);
                }
            }
            Ok(true)
        });
        Ok(Arc::new(sums?))
    }

    fn sides(&self) -> [&Datum; 2] {
        [&self.args[0], &self.args[self.args.len() - 1]]
    }

    fn nulls(&self) -> Option<NullBuffer> {
        let [left, right] =
            self.sides().map(|it| it.held().nulls().filter(|_| !it.stands_for_all()));
        NullBuffer::union(left, right)
    }

    fn apply<T: ArrowPrimitiveType>(
        &self,
        operator: impl Fn(T::Native, T::Native) -> Option<T::Native>,
    ) -> Result<ArrayRef> {
        let [left, right] = self.sides().map(|side| &side.held().as_primitive::<T>().values()[..]);
        let mut failed = false;
        let mut each = |a, b| {
            let result = operator(a, b);
            failed |= result.is_none();
            result.unwrap_or_default()
        };
        let values: Vec<T::Native> = match (left, right) {
            (_, &[b]) => left.iter().map(|a| each(*a, b)).collect(),
            (&[a], _) => right.iter().map(|b| each(a, *b)).collect(),
            _ => left.iter().zip(right).map(|(a, b)| each(*a, *b)).collect(),
        };
        let nulls = self.nulls();
        if failed {
            let at = |side: &[T::Native], row: usize| side[row.min(side.len() - 1)];
            self.find_failure(nulls.as_ref(), &|row| {
                operator(at(left, row), at(right, row)).is_none()
            })?;
        }
        Ok(Arc::new(PrimitiveArray::<T>::new(values.into(), nulls).with_data_type(self.ty.arrow())))
    }

    fn find_failure(
        &self,
        nulls: Option<&NullBuffer>,
        fails: &dyn Fn(usize) -> bool,
    ) -> Result<()> {
        match (0..self.rows).find(|row| nulls.is_none_or(|it| it.is_valid(*row)) && fails(*row)) {
            Some(row) => Err(self.failure(row)?),
            None => Ok(()),
        }
    }

    fn failure(&self, row: usize) -> Result<Error> {
        let value = |at: usize| {
            let row = if self.args[at].stands_for_all() { 0 } else { row };
            Value::at(self.args[at].held(), row, self.types[at].clone())
        };
        let (left, right, symbol) = (value(0)?, value(self.args.len() - 1)?, self.op.symbol());
        let written = match self.op {
            Negate => format!("-({left})"),
            _ => format!("{left} {symbol} {right}"),
        };
        if matches!(self.op, IntegerDivide | Remainder) && right.as_f64() == Some(0.0) {
            let next = "write the divisor as nullif(divisor, 0) to get NULL";
            return Ok(Error::value(format!("{written} divides by zero"), next));
        }
        let cause = format!("{written} overflows {}", self.ty);
        Ok(Error::value(cause, "cast an operand to a wider type"))
    }
}

#[inline(always)]
fn checked<N: PrimInt + CheckedRem>(op: ArithmeticOp, a: N, b: N) -> Option<N> {
    match op {
        Add => a.checked_add(&b),
        Subtract => a.checked_sub(&b),
        Multiply => a.checked_mul(&b),
        Divide | IntegerDivide => a.checked_div(&b),
        // The least value divided by -1 overflows, yet leaves no remainder.
        Remainder => (!b.is_zero()).then(|| a.checked_rem(&b).unwrap_or(N::zero())),
        Negate => N::zero().checked_sub(&a),
    }
}
