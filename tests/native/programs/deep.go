// Works below 500 frames in a goroutine, and then keeps the collector busy on the system stack.
package main

var kept [1000][]*int

//go:noinline
func leaf() (sum int) {
	for turn := 0; turn < 400000000; turn++ {
		sum = sum*3 + turn
	}
	return sum
}

//go:noinline
func descend(depth int) int {
	if depth > 1 {
		return descend(depth-1) + 1
	}
	return leaf()
}

func main() {
	done := make(chan int)
	go func() { done <- descend(500) }()
	<-done
	for turn := 0; turn < 2000000; turn++ {
		kept[turn%len(kept)] = make([]*int, 16)
	}
}
