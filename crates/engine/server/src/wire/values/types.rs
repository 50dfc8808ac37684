//! The PostgreSQL type that holds every value of each of the engine's.

use planwright_types::Type;
use postgres_types::Type as Pg;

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

struct Entry {
    scalar: Scalar,
    plain: Pg,
    array: Pg,
    size: i16,
}

const fn entry(scalar: Scalar, plain: Pg, array: Pg, size: i16) -> Entry {
    Entry { scalar, plain, array, size }
}

/// In the order of `Scalar`. Then come those that only clients send.
static TYPES: [Entry; 17] = [
    entry(Scalar::Bool, Pg::BOOL, Pg::BOOL_ARRAY, 1),
    entry(Scalar::Int2, Pg::INT2, Pg::INT2_ARRAY, 2),
    entry(Scalar::Int4, Pg::INT4, Pg::INT4_ARRAY, 4),
    entry(Scalar::Int8, Pg::INT8, Pg::INT8_ARRAY, 8),
    entry(Scalar::Numeric, Pg::NUMERIC, Pg::NUMERIC_ARRAY, -1),
    entry(Scalar::Float4, Pg::FLOAT4, Pg::FLOAT4_ARRAY, 4),
    entry(Scalar::Float8, Pg::FLOAT8, Pg::FLOAT8_ARRAY, 8),
    entry(Scalar::Text, Pg::TEXT, Pg::TEXT_ARRAY, -1),
    entry(Scalar::Bytea, Pg::BYTEA, Pg::BYTEA_ARRAY, -1),
    entry(Scalar::Date, Pg::DATE, Pg::DATE_ARRAY, 4),
    entry(Scalar::Time, Pg::TIME, Pg::TIME_ARRAY, 8),
    entry(Scalar::Timestamp, Pg::TIMESTAMP, Pg::TIMESTAMP_ARRAY, 8),
    entry(Scalar::TimestampTz, Pg::TIMESTAMPTZ, Pg::TIMESTAMPTZ_ARRAY, 8),
    entry(Scalar::Interval, Pg::INTERVAL, Pg::INTERVAL_ARRAY, 16),
    entry(Scalar::Text, Pg::VARCHAR, Pg::VARCHAR_ARRAY, -1),
    entry(Scalar::Text, Pg::BPCHAR, Pg::BPCHAR_ARRAY, -1),
    entry(Scalar::Text, Pg::NAME, Pg::NAME_ARRAY, -1),
];

pub fn is_undeclared(oid: u32) -> bool {
    oid == 0 || oid == Pg::UNKNOWN.oid()
}

/// As SQL spells a type that is no array.
pub fn sql_name(ty: &Pg) -> &str {
    match ty.name() {
        "bool" => "boolean",
        "int2" => "smallint",
        "int4" => "integer",
        "int8" => "bigint",
        "float4" => "real",
        "float8" => "double precision",
        "time" => "time without time zone",
        "timetz" => "time with time zone",
        "timestamp" => "timestamp without time zone",
        "timestamptz" => "timestamp with time zone",
        "bpchar" => "character",
        "varchar" => "character varying",
        "varbit" => "bit varying",
        "char" => "\"char\"",
        "any" => "\"any\"",
        name => name,
    }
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
        let Entry { scalar, array, .. } =
            TYPES.iter().find(|it| [it.plain.oid(), it.array.oid()].contains(&oid))?;
        Some(PgType { scalar: *scalar, is_array: array.oid() == oid })
    }

    pub fn oid(self) -> u32 {
        let Entry { plain, array, .. } = &TYPES[self.scalar as usize];
        if self.is_array { array.oid() } else { plain.oid() }
    }

    /// As SQL spells it, or its items if it is an array.
    pub fn item_name(self) -> &'static str {
        sql_name(&TYPES[self.scalar as usize].plain)
    }

    pub fn is_temporal(self) -> bool {
        use Scalar::{Date, Interval, Time, Timestamp, TimestampTz};
        matches!(self.scalar, Date | Time | Timestamp | TimestampTz | Interval)
    }

    pub fn size(self) -> i16 {
        if self.is_array { -1 } else { TYPES[self.scalar as usize].size }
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
