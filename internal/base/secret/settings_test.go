package secret

import (
	"strings"
	"testing"
)

// Each sample has lines that start with "-|" to be removed, and "+|" to be there afterwards alone.
var samples = map[string]string{
	"npmrc": `registry = "https://npm.example.test/"
-|//npm.example.test/:_authToken=SECRET
-|//npm.example.test/:username=SECRET
-|; _auth=SECRET
-|@a:registry=https://u:SECRET@example.test/npm
+|@a:registry=https://example.test/npm
-|https-proxy=http://proxy.example.test
-|@b:registry=${REGISTRY}
always-auth=true
node-linker=hoisted`,
	"cargo": `[target.x86_64-unknown-linux-gnu]
rustflags = [
  "-C", "link-arg=-fuse-ld=lld",
]
[registries.team]
index = "sparse+https://team.example.test/"
-|token = """
-|SECRET
-|"""
-|[env]
-|DATABASE = "SECRET"
[source.fork]
rev = "0123456789abcdef0123456789abcdef01234567"
-|other = { index = "x", token = "SECRET" }`,
	"yarn": `nodeLinker: node-modules
-|npmRegistries:
-|  "//npm.example.test":
-|    npmAuthToken: SECRET
npmScopes:
  team:
    npmRegistryServer: "https://npm.example.test"
-|    npmAuthIdent: "me:SECRET"`,
	"condarc": `channels:
-|- https://conda.example.test/t/SECRET/team
+|- https://conda.example.test/team
- conda-forge
-|client_ssl_cert_key: |
-|  SECRET`,
	"properties": `org.gradle.jvmargs=-Xmx2g
-|signing.password=SEC\
-|RET
-|mavenPassword:SECRET
-|ossrh=SECRET0123456789abcdef`,
	"go": `-|GOPROXY=https://u:SECRET@go.example.test,direct
+|GOPROXY=https://go.example.test,direct
-|GOAUTH=SECRET
GOFLAGS=-mod=mod`,
}

func TestRemove(t *testing.T) {
	for name, sample := range samples {
		var before, after string
		for line := range strings.Lines(sample + "\n") {
			if rest, ok := strings.CutPrefix(line, "-|"); ok {
				before += rest
			} else if rest, ok := strings.CutPrefix(line, "+|"); ok {
				after += rest
			} else {
				before, after = before+line, after+line
			}
		}
		for _, saved := range []string{before, "\ufeff" + strings.ReplaceAll(before, "\n", "\r\n")} {
			if got, removed := Remove([]byte(saved)); string(got) != after || !removed {
				t.Errorf("%s: got %t and\n%swant\n%s", name, removed, got, after)
			}
		}
		if got, removed := Remove([]byte(after)); string(got) != after || removed {
			t.Errorf("%s: a second pass gives %t and\n%s", name, removed, got)
		}
	}
}

func TestRemoveFromXML(t *testing.T) {
	const before = `<?xml version="1.0"?><settings xmlns="x"><!-- SECRET --><offline/><servers><server><id>SECRET</id></server></servers>
<mirrors><mirror><url>https://u:SECRET@example.test/</url></mirror></mirrors>
<properties><gpg.passphrase><![CDATA[<SECRET]]></gpg.passphrase><a>b</a></properties></settings>`
	const after = `<?xml version="1.0"?><settings xmlns="x"><offline/>
<mirrors><mirror><url>https://example.test/</url></mirror></mirrors>
<properties><a>b</a></properties></settings>`
	if got, removed := Remove([]byte(before)); string(got) != after || !removed {
		t.Errorf("got %t and\n%s", removed, got)
	}
}
