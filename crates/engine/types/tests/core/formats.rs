use std::sync::Arc;

use arrow::array::{ArrayRef, BinaryArray, StringArray};
use num_bigint::BigInt;
use planwright_types::cast::cast;
use planwright_types::packed::{pack, unpack};
use planwright_types::{Context, ErrorKind, Packing, Type, bignum};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const PACKINGS: [Packing; 2] = [Packing::Address, Packing::Integer];

fn encoded(number: &BigInt) -> Vec<u8> {
    let mut bytes = Vec::new();
    bignum::encode(number, &mut bytes);
    bytes
}

fn packed(text: &str, packing: Packing) -> Vec<u8> {
    pack(&StringArray::from(vec![text]), packing).value(0).to_vec()
}

/// Of lengths around those at which the encoding changes.
fn numbers() -> impl Strategy<Value = BigInt> {
    let lengths = prop_oneof![0..3usize, 15..18usize, 31..35usize, 124..129usize];
    let bytes = lengths.prop_flat_map(|length| vec(any::<u8>(), length));
    bytes.prop_map(|bytes| BigInt::from_signed_bytes_be(&bytes))
}

fn texts() -> impl Strategy<Value = String> {
    prop_oneof!["0x[0-9a-f]{39,41}", "0x[0-9aF]{40}", "[-+ ]?[0-9]{0,80}", "[ -~]{17,21}", ".{0,9}"]
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn bignum_bytes_sort_as_their_numbers(a in numbers(), b in numbers()) {
        prop_assert_eq!(encoded(&a).cmp(&encoded(&b)), a.cmp(&b));
        prop_assert_eq!(&bignum::decode(&encoded(&a)), &a);
        let mut again = Vec::new();
        if let Some((negative, limbs)) = bignum::decode_256(&encoded(&a)) {
            bignum::encode_256(negative, limbs, &mut again);
        }
        prop_assert_eq!(again == encoded(&a), a.bits() <= 256);
    }

    /// Getting every text back means that no two share a packed form.
    #[test]
    fn packing_gives_every_text_back(texts in vec(proptest::option::of(texts()), 0..8)) {
        let texts = StringArray::from(texts);
        for packing in PACKINGS {
            prop_assert_eq!(&unpack(&pack(&texts, packing), packing).unwrap(), &texts);
        }
    }

    #[test]
    fn only_packed_forms_unpack(head in prop_oneof![0x7Bu8..0x85, Just(0xFF)], rest in vec(any::<u8>(), 0..4)) {
        let bytes = [vec![head], rest].concat();
        for packing in PACKINGS {
            match unpack(&BinaryArray::from_vec(vec![&bytes]), packing) {
                Ok(texts) => prop_assert_eq!(&packed(texts.value(0), packing), &bytes),
                Err(error) => prop_assert_eq!(error.kind(), ErrorKind::File),
            }
        }
    }

    #[test]
    fn a_packed_integer_casts_as_its_text(text in prop_oneof!["-?[1-9][0-9]{0,78}", "-?[0-9]{1,3}(\\.5)?"]) {
        let texts = StringArray::from(vec![Some(text), None]);
        let packed: ArrayRef = Arc::new(pack(&texts, Packing::Integer));
        let texts: ArrayRef = Arc::new(texts);
        let decimal = Type::Decimal { precision: 38, scale: 9 };
        use Type::{BigInt, BigNum, Double, Float, HugeInt, UHugeInt, UTinyInt};
        for to in [UTinyInt, BigInt, HugeInt, UHugeInt, BigNum, Float, Double, decimal] {
            let from = |array, ty| cast(array, &ty, &to, true, &Context::PLAIN).unwrap();
            prop_assert_eq!(&from(&packed, Type::Packed(Packing::Integer)), &from(&texts, Type::Varchar));
        }
    }
}

#[test]
fn stored_bytes_never_change() {
    let integers: [(&str, &[u8]); 6] = [
        ("0", &[0x80]),
        ("258", &[0x82, 1, 2]),
        ("-258", &[0x7D, 0xFE, 0xFD]),
        ("-0", b"\xFF-0"),
        ("07", b"\xFF07"),
        ("", b"\xFF"),
    ];
    for (text, bytes) in integers {
        assert_eq!(packed(text, Packing::Integer), bytes, "{text}");
    }
    let past_256_bits = (BigInt::from(1) << 256u32).to_string();
    assert_eq!(
        packed(&past_256_bits, Packing::Integer),
        [b"\xFF", past_256_bits.as_bytes()].concat()
    );
    assert_eq!(encoded(&(BigInt::from(1) << 1000u32))[..7], [0xFE, 0, 0, 0, 126, 1, 0]);

    assert_eq!(packed(&format!("0x{}", "1f".repeat(20)), Packing::Address), [0x1F; 20]);
    assert_eq!(packed("0xa", Packing::Address), b"\xFF0xa");
    assert_eq!(packed("nineteen characters", Packing::Address), b"\xFF\xFFnineteen characters");
}
