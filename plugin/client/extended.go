package client

import (
	"context"

	"github.com/loam/loam/plugin"
	"github.com/loam/loam/plugin/wire"
	"github.com/loam/loam/schema"
)

var _ plugin.Extended = (*provider)(nil)

func (p *provider) Traits(typeName string) plugin.Traits { return p.schemas.Traits(typeName) }

func (p *provider) Suitability(ctx context.Context, typeName string) ([]plugin.Candidate, plugin.Diagnostics) {
	x := p.beginFor(schema.Managed, typeName)
	response := send(ctx, x, wire.Suitability, &wire.TypeRequest{Type: typeName})
	var candidates []plugin.Candidate
	for _, c := range response.GetCandidates() {
		candidates = append(candidates, plugin.Candidate{
			Name:     c.Name,
			Aliases:  c.Aliases,
			Features: c.Features,
			Refusal:  c.Refusal,
			Chosen:   c.Chosen,
		})
	}
	return candidates, x.end(response.GetDiagnostics())
}

func (p *provider) Refresh(ctx context.Context, typeName string, object plugin.Object) plugin.Diagnostics {
	x := p.beginFor(schema.Managed, typeName)
	request := &wire.ReadRequest{Type: typeName, Current: x.value(object.Value), Private: object.Private}
	return x.end(send(ctx, x, wire.Refresh, request).GetDiagnostics())
}

func (p *provider) List(ctx context.Context, typeName string) ([]plugin.Listed, plugin.Diagnostics) {
	x := p.beginFor(schema.Managed, typeName)
	response := send(ctx, x, wire.List, &wire.TypeRequest{Type: typeName})
	var listed []plugin.Listed
	for _, object := range response.GetObjects() {
		listed = append(listed, plugin.Listed{ID: object.Id, Value: x.result(object.Value)})
	}
	return listed, x.end(response.GetDiagnostics())
}

func (p *provider) Prefetch(ctx context.Context, typeName string, objects []plugin.Recorded) plugin.Diagnostics {
	x := p.beginFor(schema.Managed, typeName)
	request := &wire.PrefetchRequest{Type: typeName}
	for _, object := range objects {
		request.Objects = append(request.Objects, &wire.PrefetchRequest_Object{
			Version: object.Stored.Version,
			Stored:  encodeStored(object.Stored),
			Private: object.Private,
		})
	}
	return x.end(send(ctx, x, wire.Prefetch, request).GetDiagnostics())
}

func (x *exchange) notes(encoded *wire.Notes) plugin.Notes {
	if encoded == nil {
		return plugin.Notes{}
	}
	notes := plugin.Notes{
		Key:         encoded.Key,
		PriorKey:    encoded.PriorKey,
		Aliases:     encoded.Aliases,
		After:       decodeEdges(encoded.After),
		Before:      decodeEdges(encoded.Before),
		Quiet:       encoded.Quiet,
		Absorbs:     encoded.Absorbs,
		Waits:       encoded.Waits,
		Remark:      encoded.Remark,
		Acts:        encoded.Acts,
		Repairs:     encoded.Repairs,
		Purges:      int(encoded.Purges),
		Removal:     encoded.Removal,
		Conflicts:   encoded.Conflicts,
		Gathers:     encoded.Gathers,
		GathersType: encoded.GathersType,
		Payload:     encoded.Payload,
		Former: plugin.Former{
			Aliases: encoded.Former.GetAliases(),
			After:   decodeEdges(encoded.Former.GetAfter()),
			Before:  decodeEdges(encoded.Former.GetBefore()),
		},
	}
	if encoded.Found != nil {
		notes.Found = x.result(encoded.Found)
	}
	return notes
}

func encodeGathering(gathering *plugin.Gathering) *wire.Gathering {
	if gathering == nil {
		return nil
	}
	encoded := &wire.Gathering{Reviewed: gathering.Reviewed, HasSecret: gathering.HasSecret, Vacated: gathering.Vacated}
	for _, member := range gathering.Members {
		encoded.Members = append(encoded.Members, &wire.Gathering_Member{
			Address: member.Address,
			Key:     member.Key,
			Payload: member.Payload,
		})
	}
	return encoded
}

func decodeEdges(encoded []*wire.Notes_Edge) []plugin.Edge {
	var edges []plugin.Edge
	for _, edge := range encoded {
		edges = append(edges, edge.Keys)
	}
	return edges
}
