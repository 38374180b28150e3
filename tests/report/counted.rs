//! Recordings of real runs under the engine.

use crate::fixtures::*;

/// `spin` is `mov`, N times `dec` and `jnz`, and `ret`.
const SPIN: &str = r#"__attribute__((naked)) void spin(int times) {
    __asm__("mov %edi, %ecx");
    __asm__("1: dec %ecx; jnz 1b"); // the loop
    __asm__("ret");
}
"#;

fn with_program(main: &str, flags: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.write("app.c", format!("{SPIN}{main}"));
    workspace.run(&format!("cc -g -O1 app.c -o app {flags}"));
    workspace
}

const MAIN: &str = "int main(void) { spin(1000); }";

#[test]
fn a_recording_agrees_with_count_and_stands_alone() {
    let workspace = with_program(MAIN, "");
    let counted = workspace.json("SECRET=hush-hush abacist count -o abacist.out --json - ./app && rm app app.c");
    let reported = workspace.json("abacist report --json -");
    assert_eq!(reported["totals"], counted["totals"]);
    assert_eq!(by_function(&reported, "instructions"), by_function(&counted, "instructions"));
    assert_eq!(by_function(&reported, "instructions")["spin"], 2002);
    let has_row = |format: &str, cost: &str, end: &str| {
        let text = workspace.run(&format!("abacist report --format {format} --function spin"));
        assert!(text.lines().any(|line| line.trim_start().starts_with(cost) && line.ends_with(end)), "{text}");
    };
    has_row("lines", "2,000 ", "// the loop");
    has_row("asm", "1,000 ", "dec    ecx");
    let body = miniz_oxide::inflate::decompress_to_vec(&std::fs::read(workspace.path("abacist.out")).unwrap()[32..]);
    assert!(!String::from_utf8_lossy(&body.unwrap()).contains("hush-hush"));
}

#[test]
fn debug_files_are_found_by_build_id_and_source_can_be_left_out() {
    let workspace = with_program(MAIN, "-Wl,--build-id=0xabcdef01");
    workspace.run(
        "mkdir -p debug/.build-id/ab && objcopy --only-keep-debug app debug/.build-id/ab/cdef01.debug && strip app",
    );
    workspace.run("ABACIST_DEBUG_DIRS=missing:debug abacist count -o abacist.out --no-source ./app");
    let text = workspace.run("abacist report --format lines --function spin");
    assert!(
        text.lines().any(|line| line.contains("2,000 ") && line.ends_with(" 3")) && !text.contains("loop"),
        "{text}"
    );
}

#[test]
fn a_perf_map_names_generated_code() {
    let main = r#"
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
int main(void) {
    void (*copy)(int) = memcpy(mmap(0, 4096, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), spin, 16);
    copy(500);
    char path[40];
    sprintf(path, "/tmp/perf-%d.map", getpid());
    fprintf(fopen(path, "w"), "%lx 10 compiled spin\n", (long)copy);
    fputs(path, fopen("map", "w"));
}"#;
    let workspace = with_program(main, "");
    let counted = workspace.json("abacist count -o abacist.out --json - ./app && rm \"$(cat map)\"");
    for report in [counted, workspace.json("abacist report --json -")] {
        assert_eq!(by_function(&report, "instructions")["compiled spin"], 1002);
    }
}

#[test]
fn four_mpi_ranks_make_one_profile() {
    let main = "
int MPI_Init(void *, void *), MPI_Comm_rank(void *, int *), MPI_Finalize(void);
extern char ompi_mpi_comm_world[];
int main(void) {
    int rank;
    MPI_Init(0, 0);
    MPI_Comm_rank(ompi_mpi_comm_world, &rank);
    spin(1000 * (rank + 1));
    return MPI_Finalize();
}";
    let workspace = with_program(main, "-l:libmpi.so.40");
    workspace.run(
        "mpirun --allow-run-as-root --oversubscribe -n 4 --mca pml ob1 --mca btl self,vader --mca oob_tcp_if_include lo \
         abacist count -o 'rank.%q{OMPI_COMM_WORLD_RANK}' --json 'json.%q{OMPI_COMM_WORLD_RANK}' ./app",
    );
    let sum = workspace.json("abacist report rank.* --json -");
    assert_eq!(by_function(&sum, "instructions")["spin"], 2 * (1000 + 2000 + 3000 + 4000) + 4 * 2);
    let totals =
        (0..4).map(|rank| workspace.json(&format!("cat json.{rank}"))["totals"]["instructions"].as_u64().unwrap());
    assert_eq!(sum["totals"]["instructions"], totals.sum::<u64>());
}
