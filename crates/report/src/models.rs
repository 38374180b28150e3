//! The metrics of the cache and branch models.

/// Each with the name that Callgrind gives it.
pub const MODEL_METRICS: [(&str, &str); 12] = [
    ("data_reads", "Dr"),
    ("data_writes", "Dw"),
    ("i1_misses", "I1mr"),
    ("d1_read_misses", "D1mr"),
    ("d1_write_misses", "D1mw"),
    ("ll_instruction_misses", "ILmr"),
    ("ll_read_misses", "DLmr"),
    ("ll_write_misses", "DLmw"),
    ("conditional_predictions", "Bc"),
    ("conditional_mispredictions", "Bcm"),
    ("indirect_predictions", "Bi"),
    ("indirect_mispredictions", "Bim"),
];
