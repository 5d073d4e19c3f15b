// Empty does nothing. The benchmark measures de-run's start-up against it.
package main

func main() {}
