// Twenty benchmarks of five kinds. Each repeats its work as often as steps.go says.
package twenty

import (
	"math"
	"math/rand"
	"sort"
	"strconv"
	"testing"
)

var sink int

func hash(numbers []int) (sum int) {
	for _, n := range numbers {
		sum = sum*31 + (n ^ sum>>7)
	}
	return
}

func sorted(numbers []int) int {
	own := append([]int(nil), numbers...)
	sort.Ints(own)
	return own[0]
}

func counted(numbers []int) int {
	counts := map[int]int{}
	for _, n := range numbers {
		counts[n%97]++
	}
	return len(counts)
}

func roots(numbers []int) int {
	sum := 0.0
	for _, n := range numbers {
		sum += math.Sqrt(float64(n)) * math.Log1p(float64(n))
	}
	return int(sum)
}

func text(numbers []int) int {
	var digits []byte
	for _, n := range numbers {
		digits = strconv.AppendInt(digits, int64(n), 10)
	}
	return len(digits)
}

func BenchmarkWork(b *testing.B) {
	kinds := []func([]int) int{hash, sorted, counted, roots, text}
	for number := range steps {
		work, count := kinds[number%5], steps[number]
		numbers := rand.New(rand.NewSource(int64(number))).Perm(16 << (number / 5))
		b.Run("n="+strconv.Itoa(number), func(b *testing.B) {
			for i := 0; i < b.N; i++ {
				for step := 0; step < count; step++ {
					sink = work(numbers)
				}
			}
		})
	}
}
