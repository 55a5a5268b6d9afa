"""Writes the packages first and second as npm, PyPI, conda and Maven serve them: site.py FOLDER URL."""
import base64, hashlib, io, json, os, sys, tarfile, zipfile

root, url = sys.argv[1:]


def write(path, data):
    os.makedirs(os.path.dirname(f"{root}/{path}"), exist_ok=True)
    data = data.encode() if isinstance(data, str) else data
    with open(f"{root}/{path}", "wb") as f:
        f.write(data)
    return data


def tar(kind, files):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w:" + kind) as archive:
        for name, text in files.items():
            info = tarfile.TarInfo(name)
            info.size = len(text)
            archive.addfile(info, io.BytesIO(text.encode()))
    return out.getvalue()


def zipped(files):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return out.getvalue()


channel = {}
for name in "first", "second":
    hello = f"hello from {name}"

    manifest = {"name": name, "version": "1.0.0"}
    path = f"npm/{name}/-/{name}-1.0.0.tgz"
    data = write(path, tar("gz", {"package/package.json": json.dumps(manifest), "package/index.js": f"console.log('{hello}')"}))
    manifest["dist"] = {"tarball": f"{url}/{path}", "shasum": hashlib.sha1(data).hexdigest(),
                        "integrity": "sha512-" + base64.b64encode(hashlib.sha512(data).digest()).decode()}
    write(f"npm/{name}/index.html", json.dumps({
        "name": name, "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": manifest}, "time": {"1.0.0": "2020-01-01T00:00:00Z"}}))

    wheel, info = f"{name}-1.0.0-py3-none-any.whl", f"{name}-1.0.0.dist-info"
    write(f"pypi/{name}/{wheel}", zipped({
        f"{name}.py": f"print('{hello}')", f"{info}/RECORD": "",
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0.0\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"}))
    write(f"pypi/{name}/index.html", f'<!DOCTYPE html><a href="{wheel}">{wheel}</a>')

    index = {"name": name, "version": "1.0.0", "build": "0", "build_number": 0, "depends": [], "noarch": "generic", "subdir": "noarch"}
    data = write(f"conda/noarch/{name}-1.0.0-0.tar.bz2", tar("bz2", {"info/index.json": json.dumps(index), "info/files": name, name: hello}))
    channel[f"{name}-1.0.0-0.tar.bz2"] = {**index, "md5": hashlib.md5(data).hexdigest(), "size": len(data)}

    base = f"maven/test/example/{name}/1.0.0/{name}-1.0.0"
    write(base + ".jar", zipped({name: hello}))
    write(base + ".pom", f"<project><modelVersion>4.0.0</modelVersion><groupId>test.example</groupId><artifactId>{name}</artifactId>"
          f"<version>1.0.0</version><packaging>pom</packaging><properties><text>{hello}</text></properties></project>")

write("conda/noarch/repodata.json", json.dumps({"packages": channel}))
