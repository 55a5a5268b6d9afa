// Package stress tests remit under the loads of make stress, at a small size.
package stress
