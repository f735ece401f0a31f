// What passwords and keys are called outside English, as parts of patterns that ignore case.

/** Whatever follows one of these and a colon is a secret. Most may end a compound, as in `Datenbankpasswort`. */
export const PASSWORD_WORDS = [
  // Germanic
  'passw(?:ort|örter)|kennwort|wachtwoord|l[öo]senord(?:et)?|passord(?:et)?|adgangskoden?|kodeord(?:et)?',
  // Romance. Turkish also says "parola".
  String.raw`mots?[ _-]de[ _-]passe|(?<![a-z])(?:mdp|senhas?)|contrase[ñn]as?|contrasenya|palavra[ -]passe|parol[aă](?: d['’]ordine)?`,
  // Slavic
  'has[łl]o|heslo|lozinka|лозинка|парол[ьаи]',
  // Finnish, Hungarian, Turkish, Greek
  'salasana|jelsz[óo]|(?:ş|(?<![a-z])s)[iİ]fre(?:si|m)?|κωδικ[όο]ς(?: πρ[όο]σβασης)?',
  // Hebrew, Arabic, Persian, Urdu
  'סיסמ[הא]|كلمة (?:ال)?(?:مرور|سر)|رمز عبور|گذرواژه|پسورد|پاس ?ورڈ',
  // Hindi and Marathi, Bengali, Tamil, Telugu
  String.raw`पासवर्ड|পাসও(?:\u09df|\u09af\u09bc)ার্ড|கடவுச்சொல்|పాస్\u200c?వర్డ్`,
  // Thai, Vietnamese, Indonesian, Malay, Swahili
  'รหัสผ่าน|m[ậa]t[ _]kh[ẩa]u|kata[ _](?:sandi|laluan)|nenosiri|nywila',
  // Chinese, Japanese, Korean
  '密[码碼](?![学學])|口令|[密秘私][钥鑰]|金鑰|パスワード|パスフレーズ|暗証番号|秘密鍵|API ?[キ키]ー?|비밀 ?번호|패스워드|암호(?!화)|비번',
].join('|');

/** "Key", "token" and "secret". They have everyday meanings too, so the value must also look like a secret. */
export const KEY_WORDS = [
  'schl[üu]ssel|sleutel|nyckel|anahtar',
  '(?<![a-z])(?:cl[ée]f?|jeton|clave|chave|chiave|secreto|segredo|klucz|kunci|kh[óo][aá])(?![a-z])',
  '(?<![а-я])(?:ключ|токен|секрет)|مفتاح|令牌|トークン|シークレット|토큰',
].join('|');

/** "Is", as a word between a label and its value. */
export const IS_WORDS = 'ist|lautet|is|är|er|est|es|é|è|este|to|jest|je|on|là|adalah|это|είναι|היא|هي|[-–—]';
/** The same in languages that need no space around it. */
export const IS_PARTICLES = '[是为為は는은]|คือ';
