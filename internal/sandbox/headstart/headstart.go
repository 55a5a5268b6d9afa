// Package headstart begins the sandbox of remit run as the program starts.
//
// Making a sandbox takes as long as deciding on the command, so the two go on
// side by side. Import the package for its effect. Go initialises a package once
// its imports are, so this one imports so little that it comes before the rest.
package headstart
