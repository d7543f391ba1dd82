'use client';

import { Check, Copy } from 'lucide-react';
import { useState } from 'react';
import { Button } from './button';

export function CopyButton({ text, className }: { text: string; className?: string }) {
  const [copied, setCopied] = useState(false);
  return (
    <Button
      variant="quiet"
      small
      className={className}
      title={copied ? 'Copied' : 'Copy'}
      aria-label={copied ? 'Copied' : 'Copy'}
      onBlur={() => setCopied(false)}
      onClick={({ currentTarget }) => {
        // Plain HTTP to another host has no clipboard, so there the text beside the button is selected instead.
        if (!isSecureContext) getSelection()?.selectAllChildren(currentTarget.previousElementSibling ?? currentTarget);
        else void navigator.clipboard.writeText(text).then(() => setCopied(true));
      }}
    >
      {copied ? <Check className="text-good" /> : <Copy />}
    </Button>
  );
}
