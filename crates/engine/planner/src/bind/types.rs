//! The names of types.

use planwright_types::{Error, Result, Type, refuse};
use sqlparser::ast::{ArrayElemTypeDef, DataType};

const MAX_LIST_DEPTH: usize = 16;

pub fn named(mut written: &DataType) -> Result<Type> {
    let mut depth = 0;
    while let DataType::Array(ArrayElemTypeDef::SquareBracket(item, size)) = written {
        refuse(size.is_some(), "an array of fixed size")?;
        refuse(depth == MAX_LIST_DEPTH, "a list type of this depth")?;
        (written, depth) = (item, depth + 1);
    }
    let refusal = || Error::unsupported(format_args!("the type {written}"));
    let DataType::Custom(name, modifiers) = written else { return Err(refusal()) };
    let name = name.to_string().trim_matches('"').to_ascii_lowercase();
    let sizes: Vec<u32> =
        modifiers.iter().map(|it| it.parse().map_err(|_| refusal())).collect::<Result<_>>()?;
    let item = match (name.as_str(), sizes.as_slice()) {
        ("boolean" | "bool" | "logical", []) => Type::Boolean,
        ("tinyint" | "int1", []) => Type::TinyInt,
        ("smallint" | "int2" | "int16" | "short", []) => Type::SmallInt,
        ("integer" | "int" | "int4" | "int32" | "integral" | "signed", []) => Type::Integer,
        ("bigint" | "int8" | "int64" | "long" | "oid", []) => Type::BigInt,
        ("hugeint" | "int128", []) => Type::HugeInt,
        ("utinyint" | "uint8", []) => Type::UTinyInt,
        ("usmallint" | "uint16", []) => Type::USmallInt,
        ("uinteger" | "uint32", []) => Type::UInteger,
        ("ubigint" | "uint64", []) => Type::UBigInt,
        ("uhugeint" | "uint128", []) => Type::UHugeInt,
        ("bignum" | "varint", []) => Type::BigNum,
        ("float" | "float4" | "real", []) | ("float", [1..=24]) => Type::Float,
        ("double" | "float8", []) | ("float", [25..=53]) => Type::Double,
        ("decimal" | "numeric" | "dec", sizes) => decimal(sizes)?,
        (
            "varchar" | "text" | "string" | "char" | "character" | "bpchar" | "nvarchar",
            [] | [_],
        ) => Type::Varchar,
        ("blob" | "bytea" | "binary" | "varbinary", []) => Type::Blob,
        ("date", []) => Type::Date,
        ("time", []) => Type::Time,
        ("timestamp" | "datetime" | "timestamp_us", []) | ("timestamp", [4..=6]) => Type::Timestamp,
        ("timestamptz" | "timestamp with time zone", []) => Type::TimestampTz,
        ("interval", []) => Type::Interval,
        _ => return Err(refusal()),
    };
    Ok((0..depth).fold(item, |item, _| Type::list(item)))
}

fn decimal(sizes: &[u32]) -> Result<Type> {
    match *sizes {
        [] => decimal(&[18, 3]),
        [precision] => decimal(&[precision, 0]),
        [precision @ 1..=38, scale] if scale <= precision => {
            Ok(Type::Decimal { precision: precision as u8, scale: scale as u8 })
        }
        _ => Err(Error::invalid(
            "a DECIMAL has 1 to 38 digits, and no more than that after the point",
            "use fewer digits, or BIGNUM for larger integers",
        )),
    }
}
