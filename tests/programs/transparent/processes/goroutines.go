// Busy goroutines are preempted by signals while the collector runs, and children start by a shared-memory clone.
package main

import (
	"fmt"
	"os/exec"
	"runtime"
	"sync"
)

type node struct{ left, right *node }

func build(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{build(depth - 1), build(depth - 1)}
}

func (n *node) size() int {
	if n == nil {
		return 0
	}
	return 1 + n.left.size() + n.right.size()
}

func main() {
	// Only a signal can stop this one for a collection.
	go func() {
		for {
		}
	}()
	var group sync.WaitGroup
	sizes := make([]int, 4)
	for i := range sizes {
		group.Add(1)
		go func(i int) {
			defer group.Done()
			sizes[i] = build(12 + i).size()
			runtime.GC()
		}(i)
	}
	output, err := exec.Command("echo", "child").Output()
	fmt.Println(string(output), err, exec.Command("/no/such/program").Run())
	group.Wait()
	fmt.Println(sizes)

	defer func() { fmt.Println(recover()) }()
	fmt.Println(build(0).left)
}
