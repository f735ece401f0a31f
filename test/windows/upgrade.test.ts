import { testWhatWasStored } from '../upgrade/stored';
import { testWhatWasAdded } from '../upgrade/stored-0.2.0';
import { cli, describeOnWindows, local, spelled } from './wine';

const system = { cli, spelled, local, hasModes: false };

describeOnWindows('what release 0.1.0 stored', () => testWhatWasStored('0.1.0', system));
describeOnWindows('what release 0.2.0 stored as 0.1.0 did', () => testWhatWasStored('0.2.0', system));
describeOnWindows('what release 0.2.0 stored for the first time', () => testWhatWasAdded('0.2.0', system));
