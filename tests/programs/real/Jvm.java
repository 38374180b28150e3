// A JVM that compiles this file, then keeps its JIT compilers and its collector busy. Null checks, divisions and
// stack overflows are faults that it looks up by address, and a class that turns up late undoes compiled code.
import java.util.ArrayList;
import java.util.TreeMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.LongUnaryOperator;

public final class Jvm {
    private Jvm() {}

    private static long descend(long depth) {
        return descend(depth + 1) + 1;
    }

    private static long work(int seed) {
        var live = new TreeMap<Integer, long[]>();
        LongUnaryOperator mix = value -> value * 31 + seed;
        long sum = 0;
        for (int i = 1; i <= 600_000; i++) {
            if (i == 400_000) mix = value -> value ^ (value >>> 7);
            live.put((int) (i * 7919L % 20_011), i % 50_000 == 0 ? null : new long[] {i, seed, sum, 0, 0, 0, 0, 0});
            try {
                sum = mix.applyAsLong(sum) + live.firstEntry().getValue()[0] + live.get((int) (i * 7919L % 20_011))[1];
                sum += 1000 / (i % 70_001);
            } catch (NullPointerException | ArithmeticException expected) {
                sum++;
            }
            if (i % 250_000 == 0) System.gc();
        }
        try {
            return descend(0);
        } catch (StackOverflowError expected) {
            return sum;
        }
    }

    public static void main(String[] arguments) throws Exception {
        var pool = Executors.newFixedThreadPool(4);
        var results = new ArrayList<Future<Long>>();
        for (int seed : new int[] {1, 2, 3, 4}) results.add(pool.submit(() -> work(seed)));
        for (var result : results) System.out.println(result.get());
        pool.shutdown();
        System.out.println(new ProcessBuilder("sh", "-c", "exit 3").start().waitFor());
    }
}
