SELECT a.sender, a.receiver, a.transfers AS there, b.transfers AS back
FROM flows a JOIN flows b ON b.sender = a.receiver AND b.receiver = a.sender
WHERE a.sender < a.receiver
