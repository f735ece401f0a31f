import assert from 'node:assert/strict';
import fc from 'fast-check';
import { piecesOf, snippetOf } from '../../../src/core/backfill/candidates';
import { withBlocks, withoutBlocks } from '../../../src/core/backfill/diary';
import { maskSecrets } from '../../../src/core/backfill/secrets';
import { judge } from '../../quality/measure';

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
      ...['dop_v1_', 'shpat_', 'hvs.', 'GOCSPX-', 'tvly-', 'r8_', 'lin_api_', 'dckr_pat_', 'sbp_', 'ntn_'],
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
      ...['Credentials: password: %', 'secret:\n  password: "% two"'],
      ...['**Password:** %', '**API key**: `% two`', '`API_KEY`: %', '| password | % |', '<password>%</password>'],
      ...['mysql -u root -p% db', 'sshpass -p % ssh x', 'docker login -u me -p %', 'redis-cli -a %'],
      ...['db_pass: %', 'pass: %', '"auth": "%"', 'AccountKey=%==;', 'encryption_key: %', 'password2=%', 'password：%'],
      ...['PASSWORD=ab&%', 'PASSWORD=ab\\ %', 'API_KEY      = %', 'SECRET_KEY_BASE=%', 'GITHUB_TOKEN_PROD=%'],
      ...['password:\n  %', 'password: |\n  %', 'name: API_KEY\n value: %', '{\\"password\\": \\"ab %\\"}'],
      ...['https://%@x.test/y', 'https://%:x-oauth-basic@x.test', 'postgres://me:ab/%@db/x', "IDENTIFIED BY '%'"],
      ...['Authorization: ApiKey %', 'Authorization: Digest username="a", response="%"', 'set the password to %'],
      ...['password: str = "%"', 'const apiKey: string = "%"', 'os.environ["API_KEY"] = "%"'],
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
      'secret_key_base: zq7',
      'apiKeys: ["zq1", "zq2"]',
      'tokens = [\n  "zq1",\n  "zq2"\n]',
      '{"passwords": "zq7"}',
      'password:\nzq7\nand more',
    ];
    for (const text of texts) assert.doesNotMatch(maskSecrets(text), /zq|7x| two/i, text);
  });

  it('masks a card number in groups', () => {
    assert.equal(maskSecrets('card number: 4111 1111 1111 1111, or 3782-822463-10005.'), 'card number: ***, or ***.');
  });

  it('leaves ordinary talk of secrets, hashes and paths alone', () => {
    const text = `Rotate the token weekly, keep the secret in the vault, and see ${'ab12'.repeat(10)} in src/task-runner-configuration.ts. Tests pass: all, at http://localhost:3000/@vite with max_tokens: 4000 and mkdir -p out`;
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

  it('drops code in lists and in longer fences, and keeps the prose after it', () => {
    const blocks = [
      '    ```sh\n    code\n    ```',
      '- ```js\n  code\n  ```',
      '````md\n```js\ncode\n```\n````',
      '```\ncode\n```js\ncode\n```',
      '> ~~~\n> code\n> ~~~',
      '<minimax:tool_call>\n<invoke name="read">code</invoke>\n</minimax:tool_call>',
    ];
    for (const block of blocks)
      assert.deepEqual(
        piecesOf({ role: 'assistant', text: `Before\n${block}\nand after` }),
        ['Before and after'],
        block,
      );
  });

  it('takes no fence for the value of a secret', () => {
    const text = 'Set the token:\n  ```\n  code\n  ```\nThen restart';
    assert.deepEqual(piecesOf({ role: 'user', text }), ['Set the token: Then restart']);
  });

  it('lets no invisible character hide an order or split a secret', () => {
    const text = `Use tabs\u{e0041}\u{e0042} and sk-\u200b${body}`;
    assert.deepEqual(piecesOf({ role: 'user', text }), ['Use tabs and ***']);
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
