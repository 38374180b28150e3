// A panic is caught, another ends a thread, and the last ends the program.
// @status 101
use std::panic;

fn main() {
    panic::set_hook(Box::new(|info| println!("{:?}", info.payload().downcast_ref::<&str>())));
    assert!(panic::catch_unwind(|| panic!("caught")).is_err());
    assert!(std::thread::spawn(|| panic!("in a thread")).join().is_err());
    panic!("last");
}
