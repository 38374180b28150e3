//! The order of a `HashMap`, and so the work of sorting it, comes from a random seed.

use std::collections::HashMap;

fn main() {
    let start = std::time::Instant::now();
    let squares: HashMap<String, u64> = (0..2000u64).map(|number| (number.to_string(), number * number)).collect();
    let mut keys: Vec<&String> = squares.keys().collect();
    println!("{:?}", &keys[..5]);
    keys.sort();
    println!("{} {:?}", keys[7], start.elapsed());
}
