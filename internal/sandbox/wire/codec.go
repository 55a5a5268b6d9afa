package wire

import (
	"encoding/binary"
	"errors"
	"reflect"
)

// JSON would change paths and arguments that are not UTF-8, and gob's start-up
// would add a tenth to every run. The format has no version, as it is never stored.

// Marshal encodes what pointer points to: booleans, integers, strings, and
// slices, maps, pointers and exported fields of those. Other types panic.
func Marshal(pointer any) []byte {
	return encode(make([]byte, 0, 256), reflect.ValueOf(pointer).Elem())
}

func encode(b []byte, v reflect.Value) []byte {
	number := func(n int) []byte { return binary.AppendVarint(b, int64(n)) }
	switch kind := v.Kind(); {
	case v.CanInt():
		return binary.AppendVarint(b, v.Int())
	case v.CanUint():
		return binary.AppendVarint(b, int64(v.Uint()))
	case kind == reflect.Struct:
		for i := range v.NumField() { //nolint:modernize // Fields looks up names and tags, which is slow.
			if v.Field(i).CanInterface() {
				b = encode(b, v.Field(i))
			}
		}
	case v.IsZero():
		return number(0)
	case kind == reflect.Bool:
		return number(1)
	case kind == reflect.Pointer:
		return encode(number(1), v.Elem())
	case kind == reflect.String:
		return append(number(v.Len()), v.String()...)
	case kind == reflect.Map:
		b = number(v.Len())
		for entry := v.MapRange(); entry.Next(); {
			b = encode(encode(b, entry.Key()), entry.Value())
		}
	default:
		b = number(v.Len())
		for i := range v.Len() {
			b = encode(b, v.Index(i))
		}
	}
	return b
}

// Unmarshal decodes data into what pointer points to, which must have the type
// that was marshalled. Every map comes out ready for use.
func Unmarshal(data []byte, pointer any) error {
	d := decoder{rest: data}
	if d.decode(reflect.ValueOf(pointer).Elem()); d.broken || len(d.rest) > 0 {
		return errors.New("a message between remit's processes is damaged")
	}
	return nil
}

type decoder struct {
	rest   []byte
	broken bool
}

func (d *decoder) number() int64 {
	n, size := binary.Varint(d.rest)
	if size <= 0 {
		d.broken = true
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

// length is bounded by what is left, as every element takes a byte or more.
func (d *decoder) length() int {
	n := d.number()
	if n < 0 || n > int64(len(d.rest)) {
		d.broken = true
		return 0
	}
	return int(n)
}

func (d *decoder) decode(v reflect.Value) {
	switch kind := v.Kind(); {
	case v.CanInt():
		v.SetInt(d.number())
	case v.CanUint():
		v.SetUint(uint64(d.number()))
	case kind == reflect.Struct:
		for i := range v.NumField() { //nolint:modernize // Fields looks up names and tags, which is slow.
			if v.Field(i).CanSet() {
				d.decode(v.Field(i))
			}
		}
	case kind == reflect.Bool:
		v.SetBool(d.number() != 0)
	case kind == reflect.Pointer:
		if d.number() != 0 {
			v.Set(reflect.New(v.Type().Elem()))
			d.decode(v.Elem())
		}
	case kind == reflect.String:
		n := d.length()
		v.SetString(string(d.rest[:n]))
		d.rest = d.rest[n:]
	case kind == reflect.Map:
		n := d.length()
		v.Set(reflect.MakeMapWithSize(v.Type(), n))
		for range n {
			key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
			d.decode(key)
			d.decode(value)
			v.SetMapIndex(key, value)
		}
	default:
		n := d.length()
		v.Grow(n)
		v.SetLen(n)
		for i := range n {
			d.decode(v.Index(i))
		}
	}
}
