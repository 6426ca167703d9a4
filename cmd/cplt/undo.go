package main

type undoCmd struct{}
