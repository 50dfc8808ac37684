//! Tables, indexes and runtime filters, against a plain map of the same values.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::*;
use arrow::compute::{cast, take};
use arrow::datatypes::{DataType, Int64Type};
use planwright_hashing::{JoinIndex, KeyTable, Layout, MISSING, RuntimeFilter, gather};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

const FORMS: usize = 9;

/// Distinct numbers stay distinct.
fn column(numbers: &[Option<i64>], form: usize) -> ArrayRef {
    let integers = Int64Array::from(numbers.to_vec());
    let text = |n: i64| {
        format!("{}{n}{}", "é".repeat(n.unsigned_abs() as usize % 23), "\0".repeat(n as usize & 1))
    };
    let texts = || numbers.iter().map(|n| n.map(text)).collect::<StringArray>();
    match form {
        0 => Arc::new(integers),
        1 => Arc::new(integers.unary::<_, Int64Type>(|n| n.wrapping_mul(0x1234_5678_9abc_def1))),
        2 => cast(&integers, &DataType::Int16).unwrap(),
        3 => cast(&integers, &DataType::Decimal128(30, 20)).unwrap(),
        4 => cast(&integers, &DataType::Decimal256(39, 0)).unwrap(),
        5 => cast(&integers, &DataType::Float32).unwrap(),
        6 => Arc::new(texts()),
        7 => Arc::new(BinaryArray::from(texts())),
        _ => {
            let lists = numbers.iter().map(|n| n.map(|n| [Some(n), None]));
            Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(lists))
        }
    }
}

type Row = (Option<i64>, Option<i64>);

/// Sliced, so that offsets are not zero.
fn columns(rows: &[Row], forms: &[usize]) -> Vec<ArrayRef> {
    let padded = || [(Some(1), None)].iter().chain(rows);
    let numbers: [Vec<_>; 2] =
        [padded().map(|it| it.0).collect(), padded().map(|it| it.1).collect()];
    forms.iter().zip(&numbers).map(|(&form, it)| column(it, form).slice(1, rows.len())).collect()
}

fn rows() -> impl Strategy<Value = Vec<Row>> {
    let number = |max: i64| proptest::option::weighted(0.9, -max..max);
    proptest::collection::vec((number(40), number(2)), 0..120)
}

fn forms() -> impl Strategy<Value = Vec<usize>> {
    proptest::collection::vec(0..FORMS, 1..=2)
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn equal_keys_share_a_number_and_come_back(batches in [rows(), rows(), rows()], forms in forms()) {
        let layout = Layout::new(columns(&[], &forms).iter().map(|it| it.data_type().clone())).unwrap();
        let (mut table, mut known) = (KeyTable::new(layout.lanes()), HashMap::new());
        for rows in batches {
            let arrays = columns(&rows, &forms);
            let numbers = table.insert(&layout.encode(&arrays, rows.len()).unwrap());
            for (row, &number) in rows.iter().zip(&numbers) {
                let key = (row.0, row.1.filter(|_| forms.len() > 1));
                prop_assert_eq!(*known.entry(key).or_insert(number), number);
            }
            prop_assert_eq!(table.len(), known.len());
            prop_assert_eq!(layout.decode(&table, &numbers).unwrap(), arrays);
        }
    }

    #[test]
    fn an_index_gives_the_pairs_of_a_nested_loop(build in rows(), probe in rows(), forms in forms(), strict: [bool; 2]) {
        let index = JoinIndex::new(&columns(&build, &forms), &strict[..forms.len()], build.len()).unwrap();
        let hits = index.find(&columns(&probe, &forms), probe.len()).unwrap();
        let mut found = Vec::new();
        for (&row, &key) in hits.rows.iter().zip(&hits.keys) {
            found.extend(index.span(key).map(|place| (row as usize, index.row(place) as usize)));
        }
        let equal = |a: Option<i64>, b, at: usize| at >= forms.len() || a == b && (a.is_some() || !strict[at]);
        let all = (0..probe.len()).flat_map(|p| (0..build.len()).map(move |b| (p, b)));
        let expected: Vec<_> =
            all.filter(|&(p, b)| equal(probe[p].0, build[b].0, 0) && equal(probe[p].1, build[b].1, 1)).collect();
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn a_runtime_filter_passes_its_values_and_few_others(build in rows(), probe in rows(), form in 0..FORMS) {
        let filter = RuntimeFilter::of(&columns(&build, &[form])[0]).unwrap();
        let passed = filter.passing(&columns(&probe, &[form])[0]).unwrap();
        let values: HashSet<i64> = build.iter().filter_map(|row| row.0).collect();
        let members = (0..probe.len() as u32).filter(|&at| probe[at as usize].0.is_some_and(|it| values.contains(&it)));
        prop_assert!(members.clone().all(|row| passed.contains(&row)));
        prop_assert!(passed.len() <= members.count() + 8);
    }

    #[test]
    fn gathering_is_taking(rows in rows(), picks: Vec<u32>, form in 0..FORMS) {
        let array = columns(&rows, &[form]).remove(0);
        let picks: Vec<u32> = picks.iter().filter_map(|it| it.checked_rem(rows.len() as u32)).collect();
        let expected = take(&array, &UInt32Array::from(picks.clone()), None).unwrap();
        prop_assert_eq!(&gather::rows(&array, &picks).unwrap(), &expected);
    }
}

#[test]
fn keys_whose_hashes_collide_stay_apart() {
    const KEYS: usize = 400_000;
    let keys: ArrayRef =
        Arc::new(StringArray::from_iter_values((0..2 * KEYS).map(|n| format!("key {n:09}"))));
    let layout = Layout::new([DataType::Utf8]).unwrap();
    let [first, second] =
        [0, KEYS].map(|start| layout.encode(&[keys.slice(start, KEYS)], KEYS).unwrap());
    let halves: HashSet<u64> = first.hashes().iter().map(|hash| hash >> 32).collect();
    assert!(
        halves.len() < KEYS && second.hashes().iter().any(|hash| halves.contains(&(hash >> 32)))
    );

    let mut table = KeyTable::new(1);
    let numbers = table.insert(&first);
    assert_eq!(&layout.decode(&table, &numbers).unwrap()[0], &keys.slice(0, KEYS));
    assert_eq!(table.find(&first), numbers);
    assert!(table.find(&second).iter().all(|&number| number == MISSING));
}

#[test]
fn a_runtime_filter_of_wide_integers_tests_narrow_ones() {
    for far in [7, i64::MAX] {
        let filter =
            RuntimeFilter::of(&(Arc::new(Int64Array::from(vec![-3, 5, far])) as ArrayRef)).unwrap();
        let narrow: ArrayRef = Arc::new(Int8Array::from(vec![Some(5), None, Some(-4), Some(-3)]));
        assert_eq!(filter.passing(&narrow).unwrap(), [0, 3]);
        assert!(filter.may_pass_any(-9, -3) && !filter.may_pass_any(-9, -4));
    }
}
