//! Counts the primes below a limit.

fn main() {
    let limit: usize = std::env::args().nth(1).and_then(|it| it.parse().ok()).expect("a limit");
    let mut is_prime = vec![true; limit];
    for n in (2..limit).take_while(|n| n * n < limit) {
        if is_prime[n] {
            is_prime.iter_mut().skip(n * n).step_by(n).for_each(|it| *it = false);
        }
    }
    println!("{}", is_prime.iter().skip(2).filter(|it| **it).count());
}
