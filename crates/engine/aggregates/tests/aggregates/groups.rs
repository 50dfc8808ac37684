use std::sync::Arc;

use arrow::array::{ArrayRef, Int64Array};
use arrow::compute::concat;
use planwright_aggregates::{Aggregator, Targets};
use planwright_types::{Type, cast};

use crate::{call, column, context};

fn aggregator(name: &str, ty: &Type) -> Aggregator {
    Aggregator::new(&call(name, vec![column(0, ty.clone())]), &context()).unwrap()
}

#[test]
fn spilled_states_merge_to_the_same_results() {
    let numbers = (0..500).map(|n: i64| (n % 7 > 0).then_some(n * n % 101 - 50));
    let numbers: ArrayRef = Arc::new(numbers.collect::<Int64Array>());
    let groups: Vec<u32> = (0..500).map(|n| n % 21).collect();
    let cases = [
        ("count sum avg min max bit_xor first last any_value list mode", Type::BigInt),
        ("sum max", Type::BigNum),
        ("min string_agg median", Type::Varchar),
    ];
    for (names, ty) in cases {
        let values = cast::cast(&numbers, &Type::BigInt, &ty, false, &context()).unwrap();
        for name in names.split(' ') {
            let function = aggregator(name, &ty);
            let [mut whole, mut spilling, mut merged] = [(); 3].map(|()| function.accumulator());
            whole.update(std::slice::from_ref(&values), Targets::Each(&groups, 21), None).unwrap();
            let mut states = Vec::new();
            for start in (0..500).step_by(100) {
                let targets = Targets::Each(&groups[start..start + 100], 21);
                spilling.update(&[values.slice(start, 100)], targets, None).unwrap();
                assert!(spilling.size() > 0, "{name}");
                states.push(spilling.states(&groups[..21]));
                spilling.clear();
                assert_eq!(spilling.size(), 0, "{name}");
            }
            for state in states.iter().rev() {
                merged.merge(state, Targets::Each(&groups[..21], 21)).unwrap();
            }
            let parts = [merged.finish(5).unwrap(), merged.results(0..16).unwrap()];
            let results = concat(&[&parts[0], &parts[1]]).unwrap();
            assert_eq!(&results, &whole.finish(21).unwrap(), "{name} of {ty}");
        }
    }
}
