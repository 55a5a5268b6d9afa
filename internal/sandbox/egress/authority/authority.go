// Package authority makes the certificates with which remit answers a
// sandbox's TLS in a host's name.
//
// Call [New] for one run, and give its sandbox the [Authority.Bundles].
package authority

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"time"

	"github.com/remit/remit/internal/sandbox/egress/hosts"
)

// An Authority has vouched for a fixed list of hosts. It does not keep its own key.
type Authority struct {
	// PEM is the authority's certificate.
	PEM    []byte
	leaves map[hosts.Pattern]*tls.Certificate
}

// New makes an authority that is valid for lifetime, and only for the given
// hosts, each of which is a single name or address.
func New(list hosts.List, lifetime time.Duration) (*Authority, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	leafKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	root := &x509.Certificate{
		// Some clients take the first root that has the issuer's name.
		Subject:   pkix.Name{CommonName: "remit authority " + rand.Text()},
		NotBefore: now.Add(-time.Hour), NotAfter: now.Add(lifetime),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}
	constrain(root, list)
	der, err := x509.CreateCertificate(rand.Reader, root, root, key.Public(), key)
	if err != nil {
		return nil, err
	}
	if root, err = x509.ParseCertificate(der); err != nil {
		return nil, err
	}
	a := &Authority{PEM: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), leaves: map[hosts.Pattern]*tls.Certificate{}}
	for _, host := range list {
		leaf := &x509.Certificate{
			// GnuTLS would hold a common name to the constraints.
			Subject: pkix.Name{Organization: []string{"remit"}}, NotBefore: root.NotBefore, NotAfter: root.NotAfter,
			KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
		}
		if name, addr, _ := host.Single(); name != "" {
			leaf.DNSNames = []string{name}
		} else {
			leaf.IPAddresses = []net.IP{addr.AsSlice()}
		}
		der, err := x509.CreateCertificate(rand.Reader, leaf, root, leafKey.Public(), key)
		if err != nil {
			return nil, err
		}
		a.leaves[host.WithPort(0)] = &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: leafKey}
	}
	return a, nil
}

func constrain(root *x509.Certificate, list hosts.List) {
	root.PermittedDNSDomainsCritical = true
	for _, host := range list {
		if name, addr, _ := host.Single(); name != "" {
			root.PermittedDNSDomains = append(root.PermittedDNSDomains, name)
		} else {
			root.PermittedIPRanges = append(root.PermittedIPRanges, &net.IPNet{IP: addr.AsSlice(), Mask: net.CIDRMask(addr.BitLen(), addr.BitLen())})
		}
	}
	// A kind of name that has no constraint is wholly permitted.
	if root.PermittedDNSDomains == nil {
		root.PermittedDNSDomains = []string{"invalid"}
	}
	if root.PermittedIPRanges == nil {
		root.ExcludedIPRanges = []*net.IPNet{
			{IP: net.IPv4zero.To4(), Mask: net.CIDRMask(0, 32)}, {IP: net.IPv6zero, Mask: net.CIDRMask(0, 128)},
		}
	}
}

// Certificate returns the certificate for one of the hosts, on any port.
func (a *Authority) Certificate(host hosts.Pattern) *tls.Certificate {
	return a.leaves[host.WithPort(0)]
}
