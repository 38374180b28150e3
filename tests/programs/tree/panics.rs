// A caught panic closes the frames that it leaves.
// @calls program::fail 20
// @calls program::afterwards 20
// @path program::main;program::afterwards
// @never program::fail;*;program::afterwards

fn fail() {
    std::panic::resume_unwind(Box::new(()));
}

fn afterwards() {}

fn main() {
    for _ in 0..20 {
        assert!(std::panic::catch_unwind(fail).is_err());
        afterwards();
    }
}
