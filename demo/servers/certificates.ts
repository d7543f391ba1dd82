import { randomBytes } from 'node:crypto';
import { join } from 'node:path';
import { run } from './child';
import { getProgram } from './programs';
import { createScratch } from './scratch';

/** PEM files that the current user can read. */
export interface Certificate {
  certFile: string;
  keyFile: string;
}

export interface Authority {
  caFile: string;
  /** Valid for this host name alone, not for its address. */
  issueServerCertificate(host: string): Promise<Certificate>;
  issueClientCertificate(user: string): Promise<Certificate>;
  remove(): Promise<void>;
}

const config = `
[req]
distinguished_name = subject
[subject]
[authority]
basicConstraints = critical, CA:TRUE
keyUsage = critical, keyCertSign, cRLSign
subjectKeyIdentifier = hash
`;

/** A new private certificate authority in a scratch folder. */
export async function createAuthority(): Promise<Authority> {
  const executable = await getProgram('openssl');
  const scratch = await createScratch('certificates');
  const openssl = (...args: string[]) => run(executable, args, { cwd: scratch.path });
  const configFile = await scratch.write('openssl.cnf', config);

  async function request(commonName: string, ...options: string[]) {
    const stem = join(scratch.path, randomBytes(6).toString('hex'));
    const subject = `/CN=${commonName.replace(/[\\/+=]/g, '\\$&')}`;
    const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:prime256v1', '-nodes', '-keyout', `${stem}.key`];
    await openssl('req', '-config', configFile, '-utf8', '-subj', subject, ...key, '-out', `${stem}.pem`, ...options);
    return stem;
  }

  const name = `Tailrace test authority ${randomBytes(4).toString('hex')}`;
  const authority = await request(name, '-x509', '-days', '30', '-extensions', 'authority');

  async function issue(commonName: string, extensions: string): Promise<Certificate> {
    const stem = await request(commonName);
    const serial = randomBytes(8).toString('hex');
    const extensionsFile = await scratch.write(`${serial}.cnf`, extensions);
    const signer = ['-CA', `${authority}.pem`, '-CAkey', `${authority}.key`, '-set_serial', `0x${serial}`];
    const terms = ['-days', '30', '-sha256', '-extfile', extensionsFile];
    await openssl('x509', '-req', '-in', `${stem}.pem`, ...signer, ...terms, '-out', `${stem}.crt`);
    return { certFile: `${stem}.crt`, keyFile: `${stem}.key` };
  }

  return {
    caFile: `${authority}.pem`,
    issueServerCertificate: (host) => issue(host, `extendedKeyUsage = serverAuth\nsubjectAltName = DNS:${host}\n`),
    issueClientCertificate: (user) => issue(user, 'extendedKeyUsage = clientAuth\n'),
    remove: () => scratch.remove(),
  };
}
