import java.io.BufferedReader;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.UncheckedIOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** JVM workload: a shop's service and its clients, which talk over a socket of their own while the JIT warms up. */
public final class Service {
    private static final int CLIENTS = 3;
    private static final int BATCHES = 400;
    private static final int BATCH = 50;
    private static final Pattern REQUEST = Pattern.compile("(PUT|GET) /carts/(\\d+)(?:\\?item=(\\w+)&cents=(\\d+))?");

    private record Purchase(String item, int cents) {}

    private static String answer(String line, Map<Integer, Deque<Purchase>> carts) {
        Matcher request = REQUEST.matcher(line);
        if (!request.matches()) throw new IllegalArgumentException(line);
        Deque<Purchase> cart = carts.computeIfAbsent(Integer.valueOf(request.group(2)), id -> new ArrayDeque<>());
        if (request.group(1).equals("PUT")) {
            cart.addLast(new Purchase(request.group(3), Integer.parseInt(request.group(4))));
            if (cart.size() > 20) cart.removeFirst();
            return String.format("{\"items\": %d}", cart.size());
        }
        return cart.stream()
                .collect(Collectors.groupingBy(Purchase::item, TreeMap::new, Collectors.summingInt(Purchase::cents)))
                .entrySet().stream()
                .map(total -> "\"" + total.getKey() + "\": " + total.getValue())
                .collect(Collectors.joining(", ", "{", "}"));
    }

    private static BufferedReader reader(SocketChannel channel) {
        return new BufferedReader(Channels.newReader(channel, StandardCharsets.UTF_8));
    }

    private static PrintWriter writer(SocketChannel channel) {
        return new PrintWriter(Channels.newWriter(channel, StandardCharsets.UTF_8));
    }

    private static void serve(ServerSocketChannel server) {
        try (SocketChannel channel = server.accept()) {
            PrintWriter out = writer(channel);
            Map<Integer, Deque<Purchase>> carts = new HashMap<>();
            reader(channel).lines().forEach(line -> {
                if (line.isEmpty()) out.flush();
                else out.println(answer(line, carts));
            });
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private static long shop(UnixDomainSocketAddress address, Random random) throws IOException {
        try (SocketChannel channel = SocketChannel.open(address)) {
            BufferedReader in = reader(channel);
            PrintWriter out = writer(channel);
            long digest = 0;
            for (int batch = 0; batch < BATCHES; batch++) {
                for (int i = 0; i < BATCH; i++) {
                    String cart = "/carts/" + random.nextInt(300);
                    if (random.nextInt(3) == 0) out.println("GET " + cart);
                    else out.println("PUT " + cart + "?item=sku" + random.nextInt(12) + "&cents=" + random.nextInt(9999));
                }
                out.println();
                out.flush();
                for (int i = 0; i < BATCH; i++) digest = digest * 31 + in.readLine().hashCode();
            }
            return digest;
        }
    }

    public static void main(String[] arguments) throws Exception {
        Path directory = Files.createTempDirectory("service");
        UnixDomainSocketAddress address = UnixDomainSocketAddress.of(directory.resolve("socket"));
        ExecutorService threads = Executors.newCachedThreadPool();
        try (ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(address)) {
            List<Future<Long>> digests = new ArrayList<>();
            for (int client = 0; client < CLIENTS; client++) {
                Random random = new Random(client);
                threads.execute(() -> serve(server));
                digests.add(threads.submit(() -> shop(address, random)));
            }
            for (Future<Long> digest : digests) System.out.println(digest.get());
        } finally {
            threads.shutdown();
            Files.deleteIfExists(address.getPath());
            Files.delete(directory);
        }
    }
}
