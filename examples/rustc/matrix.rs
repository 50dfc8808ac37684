//! Raises a square matrix of integers to the 16th power, and prints a checksum.

fn square(matrix: &[u32], side: usize) -> Vec<u32> {
    let mut product = vec![0_u32; side * side];
    for (row, sums) in matrix.chunks(side).zip(product.chunks_mut(side)) {
        for (factor, other) in row.iter().zip(matrix.chunks(side)) {
            for (sum, value) in sums.iter_mut().zip(other) {
                *sum = sum.wrapping_add(factor.wrapping_mul(*value));
            }
        }
    }
    product
}

fn main() {
    let side: usize = std::env::args().nth(1).and_then(|it| it.parse().ok()).expect("a side");
    let first = (0..side * side).map(|at| (at * at % 1009) as u32).collect();
    let power = (0..4).fold(first, |matrix: Vec<u32>, _| square(&matrix, side));
    println!("{}", power.iter().fold(0_u32, |sum, value| sum.rotate_left(1) ^ value));
}
