//! The PostgreSQL type that holds every value of each of the engine's.

use datafusion_postgres::pgwire::api::Type as Pg;
use planwright_types::Type;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Scalar {
    Bool,
    Int2,
    Int4,
    Int8,
    Numeric,
    Float4,
    Float8,
    Text,
    Bytea,
    Date,
    Time,
    Timestamp,
    TimestampTz,
    Interval,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct PgType {
    pub scalar: Scalar,
    pub is_array: bool,
}

/// Each with its array and its size, in the order of `Scalar`. Then come those that only clients send.
static TYPES: [(Scalar, Pg, Pg, i16); 17] = [
    (Scalar::Bool, Pg::BOOL, Pg::BOOL_ARRAY, 1),
    (Scalar::Int2, Pg::INT2, Pg::INT2_ARRAY, 2),
    (Scalar::Int4, Pg::INT4, Pg::INT4_ARRAY, 4),
    (Scalar::Int8, Pg::INT8, Pg::INT8_ARRAY, 8),
    (Scalar::Numeric, Pg::NUMERIC, Pg::NUMERIC_ARRAY, -1),
    (Scalar::Float4, Pg::FLOAT4, Pg::FLOAT4_ARRAY, 4),
    (Scalar::Float8, Pg::FLOAT8, Pg::FLOAT8_ARRAY, 8),
    (Scalar::Text, Pg::TEXT, Pg::TEXT_ARRAY, -1),
    (Scalar::Bytea, Pg::BYTEA, Pg::BYTEA_ARRAY, -1),
    (Scalar::Date, Pg::DATE, Pg::DATE_ARRAY, 4),
    (Scalar::Time, Pg::TIME, Pg::TIME_ARRAY, 8),
    (Scalar::Timestamp, Pg::TIMESTAMP, Pg::TIMESTAMP_ARRAY, 8),
    (Scalar::TimestampTz, Pg::TIMESTAMPTZ, Pg::TIMESTAMPTZ_ARRAY, 8),
    (Scalar::Interval, Pg::INTERVAL, Pg::INTERVAL_ARRAY, 16),
    (Scalar::Text, Pg::VARCHAR, Pg::VARCHAR_ARRAY, -1),
    (Scalar::Text, Pg::BPCHAR, Pg::BPCHAR_ARRAY, -1),
    (Scalar::Text, Pg::NAME, Pg::NAME_ARRAY, -1),
];

pub fn is_undeclared(oid: u32) -> bool {
    oid == 0 || oid == Pg::UNKNOWN.oid()
}

impl PgType {
    pub const TEXT: PgType = PgType { scalar: Scalar::Text, is_array: false };

    /// A list of lists is text, since PostgreSQL's arrays must be rectangles.
    pub fn of(ty: &Type) -> PgType {
        let scalar = match ty {
            Type::List(item) if !matches!(**item, Type::List(_)) => {
                return PgType { is_array: true, ..PgType::of(item) };
            }
            Type::Boolean => Scalar::Bool,
            Type::TinyInt | Type::UTinyInt | Type::SmallInt => Scalar::Int2,
            Type::Null | Type::USmallInt | Type::Integer => Scalar::Int4,
            Type::UInteger | Type::BigInt => Scalar::Int8,
            Type::Float => Scalar::Float4,
            Type::Double => Scalar::Float8,
            _ if ty.is_numeric() => Scalar::Numeric,
            Type::Blob => Scalar::Bytea,
            Type::Date => Scalar::Date,
            Type::Time => Scalar::Time,
            Type::Timestamp => Scalar::Timestamp,
            Type::TimestampTz => Scalar::TimestampTz,
            Type::Interval => Scalar::Interval,
            _ => Scalar::Text,
        };
        PgType { scalar, is_array: false }
    }

    pub fn with_oid(oid: u32) -> Option<PgType> {
        let (scalar, _, array, _) =
            TYPES.iter().find(|it| [it.1.oid(), it.2.oid()].contains(&oid))?;
        Some(PgType { scalar: *scalar, is_array: array.oid() == oid })
    }

    pub fn oid(self) -> u32 {
        let (_, scalar, array, _) = &TYPES[self.scalar as usize];
        if self.is_array { array.oid() } else { scalar.oid() }
    }

    /// As `pg_type` has it.
    pub fn catalog_name(self) -> &'static str {
        let (_, scalar, array, _) = &TYPES[self.scalar as usize];
        if self.is_array { array.name() } else { scalar.name() }
    }

    /// As SQL spells it, or its items if it is an array.
    pub fn item_name(self) -> &'static str {
        match self.scalar {
            Scalar::Bool => "boolean",
            Scalar::Int2 => "smallint",
            Scalar::Int4 => "integer",
            Scalar::Int8 => "bigint",
            Scalar::Float4 => "real",
            Scalar::Float8 => "double precision",
            Scalar::Time => "time without time zone",
            Scalar::Timestamp => "timestamp without time zone",
            Scalar::TimestampTz => "timestamp with time zone",
            _ => self.item().catalog_name(),
        }
    }

    pub fn is_temporal(self) -> bool {
        use Scalar::{Date, Interval, Time, Timestamp, TimestampTz};
        matches!(self.scalar, Date | Time | Timestamp | TimestampTz | Interval)
    }

    pub fn size(self) -> i16 {
        if self.is_array { -1 } else { TYPES[self.scalar as usize].3 }
    }

    pub fn item(self) -> PgType {
        PgType { is_array: false, ..self }
    }

    /// Whether every value of `other` can be sent as this type, unchanged.
    pub fn holds(self, other: PgType) -> bool {
        let widening = [Scalar::Int2, Scalar::Int4, Scalar::Int8, Scalar::Numeric];
        let rank = |ty: PgType| widening.iter().position(|scalar| *scalar == ty.scalar);
        let is_wider = rank(self).zip(rank(other)).is_some_and(|(own, other)| own > other);
        self == other || (is_wider && self.is_array == other.is_array)
    }

    /// The engine's nearest type.
    pub fn in_engine(self) -> Type {
        let item = match self.scalar {
            Scalar::Bool => Type::Boolean,
            Scalar::Int2 => Type::SmallInt,
            Scalar::Int4 => Type::Integer,
            Scalar::Int8 => Type::BigInt,
            Scalar::Numeric => Type::Decimal { precision: 18, scale: 3 },
            Scalar::Float4 => Type::Float,
            Scalar::Float8 => Type::Double,
            Scalar::Text => Type::Varchar,
            Scalar::Bytea => Type::Blob,
            Scalar::Date => Type::Date,
            Scalar::Time => Type::Time,
            Scalar::Timestamp => Type::Timestamp,
            Scalar::TimestampTz => Type::TimestampTz,
            Scalar::Interval => Type::Interval,
        };
        if self.is_array { Type::List(item.into()) } else { item }
    }
}
