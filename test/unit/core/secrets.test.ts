import assert from 'node:assert/strict';
import { maskSecrets } from '../../../src/core/backfill/secrets';

describe('secrets in other languages and spellings', () => {
  // Made up, and put together here so that no scanner takes this file for a leak.
  const body = 'Zq7x'.repeat(9);
  /** `§` stands for the secret, and all else must stay. */
  const masks = (texts: string[], secret: string) => {
    for (const text of texts) assert.equal(maskSecrets(text.replace('§', secret)), text.replace('§', '***'));
  };

  it('masks any value after a word for password', () => {
    const labels = [
      ...['Passwort', 'Datenbankpasswort', 'KENNWORT', 'wachtwoord', 'Lösenord', 'passord', 'adgangskode'],
      ...['Mot de passe', 'mdp', 'Contraseña', 'DB_SENHA', 'palavra-passe', 'parolă', 'Hasło', 'heslo', 'Пароль'],
      ...['salasana', 'Jelszó', 'Şifre', 'ŞİFRE', 'Κωδικός πρόσβασης', 'סיסמה', 'كلمة المرور', 'رمز عبور', 'पासवर्ड'],
      ...['পাসওয়ার্ড', 'கடவுச்சொல்', 'รหัสผ่าน', 'Mật khẩu', 'kata sandi', 'nenosiri', '数据库密码', '密碼', '密钥'],
      ...['パスワード', 'APIキー', '비밀번호', 'ｐａｓｓｗｏｒｄ'],
    ];
    const forms = [': § ok', '：§，请勿外传', '＝§', '\u00a0: §', '：\u3000§。', '=§', '**: §', '": §', ':\n§'];
    for (const secret of ['swordfish', 'тайна', '「two words」', '“two words”'])
      masks(
        labels
          .flatMap((label) => forms.map((form) => label + form))
          .filter((text) => !/\n/.test(text) || !/ /.test(secret)),
        secret,
      );
  });

  it('masks what is no word after such a label in a sentence', () => {
    const sentences = [
      ...['Das Passwort ist § und gilt', 'Passwort für die Datenbank: §', 'le mot de passe du serveur est §'],
      ...['la contraseña de la base es §', 'a senha é §', 'пароль от базы — §', 'пароль § не менять', 'la clave: §'],
      ...['API-Schlüssel: §', 'токен: §', '密码是§，别改', '密码§别改', 'パスワードは§です', '비밀번호는 § 입니다'],
      ...['mật khẩu là §', 'पासवर्ड § है', '令牌：§'],
    ];
    masks(sentences, 'hunter2!x');
    masks(['密码是§，别改', 'パスワードは§です'], 'swordfish');
  });

  it('leaves talk about passwords and keys alone', () => {
    const talk = [
      ...[
        'Das Passwort ist niemals zu protokollieren.',
        'La contraseña es obligatoria.',
        'La clave primaria es user_id',
      ],
      ...[
        '密码是必填项，不要记录密码。',
        'パスワードは必ずハッシュ化する',
        '암호화: AES256GCM',
        'Включить: python3.12',
      ],
      ...['Resenha: boa', 'See the article: 20260301', 'Coverage is 100%25, at /a%20b?q=%E4%B8%AD&bad=%E0%80%80%zz'],
    ];
    for (const text of talk) assert.equal(maskSecrets(text), text);
  });

  it('leaves code alone that only says where a secret comes from', () => {
    const code = [
      ...['const token = await getToken(user)', 'const apiKey = process.env.API_KEY;', 'let token = next;'],
      ...['token = request.args.get("token")', 'API_KEY = os.environ["API_KEY_2"]', 'self.secret = secret'],
      ...['const [password, setPassword] = useState("");', 'def send(api_key: str, token: Optional[str]):'],
      ...['{ token: string; secret: null, password: "" }', 'Client(api_key=api_key)', '{"token": res.data.token}'],
      ...['if (token === undefined) return', 'if not token:\n    raise Denied', 'Token::new(text)', 'credentials: {'],
      ...['API_KEY: ${API_KEY}', 'API_KEY=${API_KEY:-}', 'TOKEN=$(curl -s x)', '--token $TOKEN', 'API_KEY=<your key>'],
      ...['Authorization: `Bearer ${token}`', '{"Authorization": f"Bearer {key}"}', 'db://me:${DB_PASSWORD}@db/x'],
      ...['{"max_output_tokens":4000,"workdir":"/a"}', 'TOKEN_EXPIRE_MINUTES = 60', "const STORAGE_KEY = 'cart_v1'"],
      'import "./v2/AccountRateLimitsUpdatedNotification";',
    ];
    for (const text of code) assert.equal(maskSecrets(text), text);
  });

  it('still masks a secret that stands in code, or that looks a little like code', () => {
    masks(['const token = decode("§")', 'password = hash("§", 10)'], 'hunter2');
    masks(['const secret = process.env.SECRET || "§";', 'KEY = os.getenv("KEY", "§")'], 'swordfish');
    masks(['if (password === §) go()', 'const token = §;'], '"swordfish"');
    for (const secret of [
      'swordfish',
      'correct.horse',
      'my_secret',
      'Tr0ub(4)dor',
      'ab(cd',
      '$ecret',
      'newer',
      'null7',
      body,
    ])
      masks(['PASSWORD=§', 'password: §', 'password = §', 'Server=x;Password=§ ok', 'the password is §'], secret);
    for (const text of [
      'password: my_secret, user: me',
      'DB_PASSWORD=${DB_PASSWORD:-my_secret}',
      `const token = ${body};`,
    ])
      assert.doesNotMatch(maskSecrets(text), /my_secret|Zq7x/);
  });

  it('masks a generated value under any name, and a setting that has brackets', () => {
    masks(
      [
        ...['AZURE_STORAGE_KEY=§', 'COSMOS_PRIMARY_KEY="§"', 'TOKEN_GITHUB_FILE=§', 'API_KEY=$(echo § | base64 -d)'],
        ...['Authorization:\n  Basic §', '<password>§\n</password>', '<token>§', '+password:\n+  §'],
      ],
      body,
    );
    masks(['DB_PASSWORD=§', 'postgres://u:§@host/db', 'curl -u admin:§ x'], 'Kx(9fLq)-2mZp');
    masks(['password = config.get("password", "§")', 'password = SecretStr("§")'], 'swordfish');
    for (const secret of ['Summer(2024)', '$WPYK@lohUc']) masks(['password: §'], secret);
  });

  it('masks a value of many megabytes', () => masks(['token=§ ok'], body.repeat(350_000)));

  it('masks through percent escapes, and keeps the rest as it was written', () => {
    masks(['next=%2Fa%3Fk%3D§%26b', 'note%20§', 'u=a%253Fk%253D§'], `ghp_${body}`);
    const texts = ['api%5Fkey=§', 'to=%2F%3Faccess_token%3D§%26b%3D2', 'Bearer%20§', '%E5%AF%86%E7%A0%81%EF%BC%9A§'];
    masks([...texts, 'db=postgres%3A%2F%2Fme%3A§%40host', '{"\\u5bc6\\u7801": §'], body);
    masks(['password%253D§'], 'hunter2');
    const escaped = Buffer.from(`sk-${body}`).toString('hex').replace(/../g, '%$&');
    for (const secret of [`sk%2D${body}`, `sk%2dant%2d${body}`, `${body}%2F%2BZq`, escaped])
      masks(['use § here'], secret);
  });

  it('masks the keys of 1Password, Databricks, Figma, Grafana, Shopify, Vault and Vercel', () => {
    for (const prefix of ['ops_ey', 'figd_', 'glc_', 'glsa_', 'shppa_', 'hvr.', 'vcp_'])
      masks(['use § here'], prefix + body + body);
    masks(['use § here'], `dapi${'a1'.repeat(16)}-2`);
  });
});
