// Command pty runs programs in terminals that outlive their launcher.
package main

func main() {}
