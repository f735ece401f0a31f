import { cli } from '../support/cli';
import { testWhatWasStored } from './stored';
import { testWhatOnlyUnixHas, testWhatWasAdded } from './stored-0.2.0';

const same = (file: string): string => file;
const system = { cli, spelled: same, local: same, hasModes: true };

describe('what release 0.1.0 stored', () => testWhatWasStored('0.1.0', system));

describe('what release 0.2.0 stored', () => {
  describe('as 0.1.0 did', () => testWhatWasStored('0.2.0', system));
  describe('for the first time', () => testWhatWasAdded('0.2.0', system));
  describe('on Unix alone', () => testWhatOnlyUnixHas('0.2.0', system));
});
