package main

import "github.com/remit/remit/internal/sandbox/inside"

func main() { inside.Main() }
