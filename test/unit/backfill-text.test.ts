import assert from 'node:assert/strict';
import fc from 'fast-check';
import { piecesOf, snippetOf } from '../../src/core/backfill/candidates';
import { withBlocks, withoutBlocks } from '../../src/core/backfill/diary';
import { maskSecrets } from '../../src/core/backfill/secrets';
import { judge } from '../quality/measure';

describe("backfill's handling of text", () => {
  // Made up, and put together here so that no scanner takes this file for a leak.
  const body = 'Zq7x'.repeat(9);

  it('masks each kind of secret whole', () => {
    const prefixes = [
      'sk-',
      'sk-ant-',
      'sk_live_',
      'ghp_',
      'gho_',
      'github_pat_',
      'glpat-',
      'xoxb-',
      'xapp-',
      'gsk_',
      'AIza',
      'ya29.',
      'pplx-',
      'npm_',
      'pypi-',
      'hf_',
      'xai-',
      '123456789:',
    ];
    const settings = [
      'MY_API_KEY=%',
      'export DB_PASSWORD="% two"',
      '{"apiKey": "%"}',
      'client_secret: %',
      '--token %',
      '--api-key=%',
      'https://x.test/?a=1&access_token=%&b=2',
      'Authorization: Basic %',
      'Bearer %',
      'postgres://me:%@db/x',
      'Server=x;Password=%;',
      'Cookie: a=1; b=%',
      'curl -u me:% x',
      'the password is %',
      'my token is %',
    ];
    const texts = [
      ...prefixes.map((prefix) => `use ${prefix}${body} here`),
      ...settings.map((setting) => setting.replace('%', body)),
      `AKIA${'ZQ7X'.repeat(4)}`,
      `aws ${body}/+Zq`,
      `eyJ${body}.${body}.${body}`,
      `https://hooks.slack.com/services/T/B/${body}`,
      `-----BEGIN RSA ${'PRIVATE'} KEY-----\n${body}\n${body}`,
      'PIN_SECRET=Zq7',
    ];
    for (const text of texts) assert.doesNotMatch(maskSecrets(text), /zq|7x| two/i, text);
  });

  it('leaves ordinary talk of secrets, hashes and paths alone', () => {
    const text = `Rotate the token weekly, keep the secret in the vault, and see ${'ab12'.repeat(10)} in src/task-runner-configuration.ts`;
    assert.equal(maskSecrets(text), text);
  });

  it('cuts a message into bounded pieces, between characters, and drops no word but code blocks', () => {
    const word = fc.constantFrom('alpha', 'beta.', '🦀'.repeat(200), '日本語', 'x'.repeat(700));
    const property = fc.property(fc.array(word, { maxLength: 150 }), (words) => {
      const pieces = piecesOf({ role: 'assistant', text: `${words.join(' ')}\n\`\`\`js\ncode\n\`\`\`\n` });
      assert.equal(pieces.join('').replaceAll(' ', ''), words.join(''));
      for (const text of pieces) assert.ok(snippetOf({ role: 'assistant', text }).length <= 280 && text.isWellFormed());
    });
    fc.assert(property, { seed: 7, numRuns: 100 });
  });

  it('gives back any diary after its blocks are added and removed', () => {
    const property = fc.property(
      fc.array(fc.constantFrom('mine', '\n', '\r\n', '<!-- note -->', '# Title'), { minLength: 1 }),
      (parts) => {
        const diary = parts.join('');
        const { text } = withBlocks(diary, [
          { id: 'a', text: 'one\ntwo' },
          { id: 'b', text: 'three' },
        ]);
        assert.deepEqual(withoutBlocks(text), { text: diary, removed: 2 });
      },
    );
    fc.assert(property, { seed: 7 });
  });

  it('is right about at least 80% of the held-out lines that it calls lasting', () => {
    const { lines, precision, recall } = judge('held-out');
    assert.ok(lines >= 100 && precision >= 0.8 && recall >= 0.45, `precision ${precision}, recall ${recall}`);
  });
});
