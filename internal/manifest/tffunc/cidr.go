package tffunc

import (
	"errors"
	"fmt"
	"math/big"
	"net"
	"net/netip"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/gocty"
)

// network is a range of IPv4 or IPv6 addresses.
type network struct{ netip.Prefix }

func parseNetwork(v cty.Value) (network, error) {
	prefix, err := netip.ParsePrefix(v.AsString())
	if err != nil {
		return network{}, fmt.Errorf("%q is not a CIDR range", v.AsString())
	}
	return network{prefix.Masked()}, nil
}

// size returns the number of addresses under a prefix of that length.
func (n network) size(bits int) *big.Int {
	return new(big.Int).Lsh(big.NewInt(1), uint(n.Addr().BitLen()-bits))
}

// at returns the address at an offset from the start of the range.
func (n network) at(offset *big.Int) (netip.Addr, error) {
	if offset.Sign() < 0 || offset.Cmp(n.size(n.Bits())) >= 0 {
		return netip.Addr{}, fmt.Errorf("%s has no room for it", n)
	}
	raw := n.Addr().AsSlice()
	new(big.Int).Add(new(big.Int).SetBytes(raw), offset).FillBytes(raw)
	addr, _ := netip.AddrFromSlice(raw)
	return addr, nil
}

// extended returns the length of the prefix with newBits more.
func (n network) extended(newBits cty.Value) (int, error) {
	var more uint8
	if err := gocty.FromCtyValue(newBits, &more); err != nil || n.Bits()+int(more) > n.Addr().BitLen() {
		return 0, fmt.Errorf("%s can be extended by 0 to %d bits", n, n.Addr().BitLen()-n.Bits())
	}
	return n.Bits() + int(more), nil
}

// subnet returns the number-th range with a prefix of that length.
func (n network) subnet(bits int, number *big.Int) (cty.Value, error) {
	addr, err := n.at(new(big.Int).Mul(number, n.size(bits)))
	return cty.StringVal(netip.PrefixFrom(addr, bits).String()), err
}

func cidrHost(args []cty.Value) (cty.Value, error) {
	var host big.Int
	n, err := parseNetwork(args[0])
	if err := errors.Join(err, gocty.FromCtyValue(args[1], &host)); err != nil {
		return cty.NilVal, err
	}
	if host.Sign() < 0 { // counted from the end
		host.Add(&host, n.size(n.Bits()))
	}
	addr, err := n.at(&host)
	return cty.StringVal(addr.String()), err
}

func cidrNetmask(args []cty.Value) (cty.Value, error) {
	n, err := parseNetwork(args[0])
	if err != nil {
		return cty.NilVal, err
	}
	if !n.Addr().Is4() {
		return cty.NilVal, errors.New("only IPv4 ranges have a netmask")
	}
	return cty.StringVal(net.IP(net.CIDRMask(n.Bits(), 32)).String()), nil
}

func cidrSubnet(args []cty.Value) (cty.Value, error) {
	var number big.Int
	n, err := parseNetwork(args[0])
	if err := errors.Join(err, gocty.FromCtyValue(args[2], &number)); err != nil {
		return cty.NilVal, err
	}
	bits, err := n.extended(args[1])
	if err != nil {
		return cty.NilVal, err
	}
	return n.subnet(bits, &number)
}

// cidrSubnets lays ranges one after another, each aligned to its own size.
func cidrSubnets(args []cty.Value) (cty.Value, error) {
	n, err := parseNetwork(args[0])
	if err != nil {
		return cty.NilVal, err
	}
	var subnets []cty.Value
	last := big.NewInt(-1) // the offset of the last address taken
	for _, newBits := range args[1:] {
		bits, err := n.extended(newBits)
		if err != nil {
			return cty.NilVal, err
		}
		size := n.size(bits)
		number := new(big.Int).Add(last, size)
		subnet, err := n.subnet(bits, number.Div(number, size))
		if err != nil {
			return cty.NilVal, err
		}
		subnets = append(subnets, subnet)
		last.Mul(number, size).Add(last, size).Sub(last, big.NewInt(1))
	}
	return listOf(cty.String, subnets), nil
}
