// Remit-init is the first process of each of remit's sandboxes. It mounts what
// the command sees, starts the command, and watches it.
//
// It is installed beside remit and remitd, which start it. It is not for running by hand.
package main
