//! DuckDB's types, and the Arrow arrays that hold them inside the engine.

use std::fmt;
use std::sync::Arc;

use arrow::datatypes::{DataType, Field, IntervalUnit, TimeUnit};

use crate::parameter::TypeVariable;

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Type {
    /// Of a bare NULL, until its context gives it another.
    Null,
    Boolean,
    TinyInt,
    SmallInt,
    Integer,
    BigInt,
    HugeInt,
    UTinyInt,
    USmallInt,
    UInteger,
    UBigInt,
    UHugeInt,
    BigNum,
    Float,
    Double,
    Decimal {
        precision: u8,
        scale: u8,
    },
    Varchar,
    Blob,
    Date,
    Time,
    Timestamp,
    TimestampTz,
    Interval,
    List(Arc<Type>),
    /// Text in a shorter form. Only the optimizer brings it in.
    Packed(Packing),
    Logical(Logical),
    /// Of an untyped parameter, while its type is inferred.
    Unknown(TypeVariable),
}

/// A type that only a file's column brings in, and whose values another type holds. A time with
/// digits past the microsecond is refused where it is read or written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Logical {
    Json,
    TimeNs,
    TimestampNs,
    TimestampTzNs,
}

impl Logical {
    pub fn held_as(self) -> Type {
        match self {
            Logical::Json => Type::Varchar,
            Logical::TimeNs => Type::Time,
            Logical::TimestampNs => Type::Timestamp,
            Logical::TimestampTzNs => Type::TimestampTz,
        }
    }
}

impl From<Logical> for Type {
    fn from(logical: Logical) -> Type {
        Type::Logical(logical)
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Packing {
    Address,
    Integer,
}

impl Type {
    pub(crate) const SIGNED: [Type; 5] =
        [Type::TinyInt, Type::SmallInt, Type::Integer, Type::BigInt, Type::HugeInt];
    pub(crate) const UNSIGNED: [Type; 5] =
        [Type::UTinyInt, Type::USmallInt, Type::UInteger, Type::UBigInt, Type::UHugeInt];

    pub fn list(item: Type) -> Type {
        Type::List(Arc::new(item))
    }

    pub fn arrow(&self) -> DataType {
        match self {
            // Arrow's own null type has no validity bits, which trips many kernels.
            Type::Null | Type::Unknown(_) | Type::Integer => DataType::Int32,
            Type::Boolean => DataType::Boolean,
            Type::TinyInt => DataType::Int8,
            Type::SmallInt => DataType::Int16,
            Type::BigInt => DataType::Int64,
            // Holds any i128: no kernel that the engine uses checks the precision.
            Type::HugeInt => DataType::Decimal128(38, 0),
            Type::UTinyInt => DataType::UInt8,
            Type::USmallInt => DataType::UInt16,
            Type::UInteger => DataType::UInt32,
            Type::UBigInt => DataType::UInt64,
            Type::UHugeInt => DataType::Decimal256(39, 0),
            Type::Float => DataType::Float32,
            Type::Double => DataType::Float64,
            Type::Decimal { precision, scale } => DataType::Decimal128(*precision, *scale as i8),
            Type::Varchar => DataType::Utf8,
            Type::BigNum | Type::Blob | Type::Packed(_) => DataType::Binary,
            Type::Date => DataType::Date32,
            Type::Time => DataType::Time64(TimeUnit::Microsecond),
            Type::Timestamp | Type::TimestampTz => DataType::Timestamp(TimeUnit::Microsecond, None),
            // Months, days and, in the field named nanoseconds, microseconds.
            Type::Interval => DataType::Interval(IntervalUnit::MonthDayNano),
            Type::List(item) => DataType::List(Arc::new(Field::new_list_field(item.arrow(), true))),
            Type::Logical(logical) => logical.held_as().arrow(),
        }
    }

    pub fn as_logical(&self) -> Option<Logical> {
        if let Type::Logical(logical) = self { Some(*logical) } else { None }
    }

    /// With a logical type replaced by the one that holds it, in lists too.
    pub fn plain(&self) -> Type {
        match self {
            Type::Logical(logical) => logical.held_as(),
            Type::List(item) => Type::list(item.plain()),
            other => other.clone(),
        }
    }

    /// The reverse of [`Type::plain`].
    pub fn labelled(&self, logical: Logical) -> Type {
        match self {
            Type::List(item) => Type::list(item.labelled(logical)),
            _ => Type::Logical(logical),
        }
    }

    /// Whether it is unknown, or a list of such.
    pub fn is_unknown(&self) -> bool {
        matches!(self.innermost(), Type::Unknown(_))
    }

    pub fn is_signed_integer(&self) -> bool {
        use Type::{BigInt, HugeInt, Integer, SmallInt, TinyInt};
        matches!(self, TinyInt | SmallInt | Integer | BigInt | HugeInt)
    }

    pub fn is_unsigned_integer(&self) -> bool {
        use Type::{UBigInt, UHugeInt, UInteger, USmallInt, UTinyInt};
        matches!(self, UTinyInt | USmallInt | UInteger | UBigInt | UHugeInt)
    }

    /// Of a fixed width, so not BIGNUM.
    pub fn is_integer(&self) -> bool {
        self.is_signed_integer() || self.is_unsigned_integer()
    }

    pub fn is_float(&self) -> bool {
        matches!(self, Type::Float | Type::Double)
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integer() || self.is_float() || matches!(self, Type::Decimal { .. } | Type::BigNum)
    }

    /// The precision and scale that DuckDB gives the type when it meets a DECIMAL.
    pub fn as_decimal(&self) -> Option<(u8, u8)> {
        Some(match self {
            Type::Decimal { precision, scale } => (*precision, *scale),
            Type::Boolean => (1, 0),
            Type::TinyInt | Type::UTinyInt => (3, 0),
            Type::SmallInt | Type::USmallInt => (5, 0),
            Type::Integer | Type::UInteger => (10, 0),
            Type::BigInt => (19, 0),
            Type::UBigInt => (20, 0),
            Type::HugeInt | Type::UHugeInt => (38, 0),
            _ => return None,
        })
    }

    /// The least and the greatest value of an integer type.
    pub fn integer_bounds(&self) -> Option<(i128, u128)> {
        let bits = match self {
            Type::TinyInt | Type::UTinyInt => 8,
            Type::SmallInt | Type::USmallInt => 16,
            Type::Integer | Type::UInteger => 32,
            Type::BigInt | Type::UBigInt => 64,
            Type::HugeInt | Type::UHugeInt => 128,
            _ => return None,
        };
        let max = u128::MAX >> (128 - bits);
        Some(if self.is_signed_integer() { (i128::MIN >> (128 - bits), max / 2) } else { (0, max) })
    }

    /// Whether both are integer types, and every value of this one is a value of `other`.
    pub fn fits_in(&self, other: &Type) -> bool {
        let bounds = self.integer_bounds().zip(other.integer_bounds());
        bounds.is_some_and(|(inner, outer)| outer.0 <= inner.0 && inner.1 <= outer.1)
    }

    /// The type of the items, under any depth of lists.
    pub fn innermost(&self) -> &Type {
        if let Type::List(item) = self { item.innermost() } else { self }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Type::Null => f.write_str("\"NULL\""),
            Type::Decimal { precision, scale } => write!(f, "DECIMAL({precision},{scale})"),
            Type::TimestampTz => f.write_str("TIMESTAMP WITH TIME ZONE"),
            Type::List(item) => write!(f, "{item}[]"),
            Type::Unknown(_) => f.write_str("UNKNOWN"),
            Type::Packed(_) => f.write_str("VARCHAR"),
            Type::Logical(Logical::Json) => f.write_str("JSON"),
            Type::Logical(Logical::TimeNs) => f.write_str("TIME_NS"),
            Type::Logical(Logical::TimestampNs) => f.write_str("TIMESTAMP_NS"),
            Type::Logical(Logical::TimestampTzNs) => f.write_str("TIMESTAMPTZ_NS"),
            plain => f.write_str(&format!("{plain:?}").to_uppercase()),
        }
    }
}
