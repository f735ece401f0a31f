import assert from 'node:assert/strict';
import { breaches, packTypes, typesOf, unpackTypes } from './json-types';

const between = (before: object, now: object, ...elsewhere: object[]): string[] =>
  breaches(unpackTypes(packTypes(typesOf(before))), typesOf(now), elsewhere.map(typesOf));

describe('comparing the types of JSON', () => {
  it('allows a new key, but no lost key and no other type', () => {
    const before = { rows: [{ bytes: 1, ids: [['a']] }], done: [] };
    assert.deepEqual(between(before, { rows: [{ bytes: 2, ids: [['b']], more: true }], done: [1] }), []);
    assert.deepEqual(between(before, { rows: [{ bytes: '1', ids: [[1]] }] }), [
      'lacks done',
      'gives rows[].bytes as str, not num',
      'gives rows[].ids[][] as num, not str',
    ]);
  });

  it('allows a null only beside the values, and only where the release had one', () => {
    assert.deepEqual(between({ a: [1] }, { a: [1, null] }, { a: [null] }), []);
    assert.deepEqual(between({ a: [1] }, { a: [1, null] }), ['gives a[] as num|null, not num']);
    assert.deepEqual(between({ a: 1 }, { a: null }, { a: null }), ['gives a as null, not num']);
  });

  it('lets a null become a value, of the type that the release gave it elsewhere', () => {
    assert.deepEqual(between({ a: null }, { a: 'x' }), []);
    assert.deepEqual(between({ a: null }, { a: 2 }, { a: 1 }), []);
    assert.deepEqual(between({ a: null }, { a: 'x' }, { a: 1 }), ['gives a as str, not null']);
  });
});
