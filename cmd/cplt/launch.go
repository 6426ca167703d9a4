package main

type launchCmd struct{}
