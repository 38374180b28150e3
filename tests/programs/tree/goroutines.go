// Goroutines keep their stacks while those grow, move and change threads.
// @calls main.onlyLeft 8 * 200
// @calls main.onlyRight 8 * 200
// @path main.left;main.descend;*;main.onlyLeft
// @path main.right;main.descend;*;main.onlyRight
// @never main.left;*;main.onlyRight
// @never main.right;*;main.onlyLeft
// @never ^;main.descend
// @never [jit]

package main

import (
	"runtime"
	"sync"
)

var group sync.WaitGroup

//go:noinline
func onlyLeft(*[64]int) {}

//go:noinline
func onlyRight(*[64]int) {}

//go:noinline
func descend(depth int, leaf func(*[64]int)) {
	var cleared [64]int
	if depth > 0 {
		descend(depth-1, leaf)
		return
	}
	runtime.Gosched()
	leaf(&cleared)
}

//go:noinline
func rounds(run func(int)) {
	defer group.Done()
	for depth := 0; depth < 200; depth++ {
		run(depth)
	}
}

//go:noinline
func left(depth int) { descend(depth, onlyLeft) }

//go:noinline
func right(depth int) { descend(depth, onlyRight) }

func main() {
	group.Add(16)
	for i := 0; i < 8; i++ {
		go rounds(left)
		go rounds(right)
	}
	group.Wait()
}
