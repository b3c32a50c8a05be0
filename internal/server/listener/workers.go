package listener

import "time"

// workerIdleTime is how long a worker waits for another job before it ends.
const workerIdleTime = time.Second

// workerPool runs each job on a goroutine of its own, reusing one that is idle.
// A new goroutine has to grow its stack, which costs a tenth of creating a link.
// The channel must be unbuffered.
type workerPool chan func()

func (p workerPool) run(job func()) {
	select {
	case p <- job:
	default:
		go p.work(job)
	}
}

func (p workerPool) work(job func()) {
	idle := time.NewTimer(workerIdleTime)
	for {
		job()
		idle.Reset(workerIdleTime)
		select {
		case job = <-p:
		case <-idle.C:
			return
		}
	}
}
