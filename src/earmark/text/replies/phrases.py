"""What models write instead of a transcript, as patterns over lower-case text."""

CANNOT = (
    r"(?:i|we)(?: really| simply| currently| still)?"
    r"(?: can ?not| can'?t| won't| will not| couldn't| could not"
    r"|(?:'m| am|'re| are| was)(?: currently)? (?:unable|not (?:able|allowed|permitted|going)) to)"
)
REFUSALS = (
    rf"\b(?:sorry|apologi[sz]e|apologies|unfortunately|afraid)\b.{{0,60}}\b{CANNOT}\b"
    r"(?! (?:tell|decide|be (?:sure|certain)|say for))",
    rf"\b{CANNOT}(?: be able to)?(?: \w+ly)? (?:help|assist|comply|fulfil|transcri|listen|hear"
    r"|process|provide|access|play|analy[sz]e|identify|answer|translate|engage|support|perform"
    r"|complete|continue|share|repeat|generate|produce|do (?:that|this|so))",
    r"\bi(?: do not| don't) have (?:the |any )?(?:ability|capabilit|means|access)",
    r"\bi(?:'m| am) not (?:capable of|designed to|equipped to|comfortable)",
    r"\bi(?: must| have to| will have to|'ll have to)? (?:respectfully )?(?:decline|refuse)\b",
    r"\b(?:as|i'm|i am)(?: just| only)? an? "
    r"(?:ai\b|(?:large )?language model|text[- ](?:based|only))",
    r"^\W*(?:sorry\W+)?(?:unable to|cannot|can't) (?:transcribe|process|help|assist|comply)",
    r"\b(?:please|could you|can you) (?:provide|upload|attach|share|send)\b.{0,30}\b"
    r"(?:audio|recording)",
    r"\bno (?:audio|recording)(?: file| clip)? (?:was |is |has been )?"
    r"(?:provided|attached|included)",
    r"\bi(?: do not| don't| did not| didn't) (?:see|receive|have) (?:an|any|the) "
    r"(?:audio|recording)",
    r"\b(?:against|violates?) (?:my|our|the) (?:\w+ )?(?:guidelines|polic)",
    r"\b(?:not|isn't) something (?:that )?i(?: can|'m able to| am able to) (?:do|help|assist)",
    r"\b(?:transcription|transcribing|audio)(?: \w+)? (?:is not|isn't) (?:supported|available)",
    r"\byou (?:forgot to|did not|didn't|have not|haven't) (?:attach|upload|include|provide)"
    r".{0,20}\b(?:audio|recording|file|clip)",
    rf"\b{CANNOT} (?:understand|make out|open|read|work with) (?:the|this|your|any)? ?"
    r"(?:audio|recording|file|clip)",
    r"\bsorry\W+(?:but )?i (?:did not|didn't) (?:quite )?(?:catch|understand|get) that",
    # Spanish, Portuguese, French, Italian, Romanian
    r"\b(?:no tengo la|não tenho a|je n'ai pas la|non ho la) (?:capaci|posibili|possibili)",
    r"\b(?:lo siento|lo lamento|disculp\w+|lamentablemente)\b.{0,60}\bno (?:puedo|soy capaz)",
    r"\bno (?:puedo|soy capaz de|me es posible) (?:ayudar|transcribir|escuchar|procesar|cumplir)",
    r"\b(?:desculp\w+|sinto muito|lamento|infelizmente)\b.{0,60}\bnão (?:posso|consigo)",
    r"\bnão (?:posso|consigo|sou capaz de) (?:te )?(?:ajud|transcrev|ouvir|process|atender)",
    r"\b(?:désolée?|malheureusement|navrée?)\b.{0,60}\bje ne (?:peux|suis pas en mesure)",
    r"\bje ne (?:peux pas|suis pas (?:en mesure|capable)) .{0,12}"
    r"(?:aider|transcrire|écouter|traiter)",
    r"\b(?:mi dispiace|spiacente|purtroppo)\b.{0,60}\bnon (?:posso|sono in grado|riesco)",
    r"\bnon (?:posso|sono in grado di|riesco a) (?:aiutar|trascriver|ascoltar|elaborar)",
    r"\bnu (?:te |vă )?pot (?:să )?(?:ajut|transcri|ascult)",
    # German, Dutch, the Nordic languages
    r"\b(?:tut mir leid|leider|entschuldig\w+)\b.{0,60}\b(?:kann ich|ich kann)\b.{0,60}\b"
    r"(?:nicht|kein)",
    r"\b(?:ich kann|kann ich)\b.{0,60}\b(?:nicht|kein\w*)\b.{0,40}"
    r"(?:helfen|transkri|anhören|verarbeiten)",
    r"\b(?:ik kan|kan ik)\b.{0,60}\b(?:niet|geen)\b.{0,40}(?:helpen|transcri|luisteren|verwerken)",
    r"\b(?:j[ae]g kan|kan j[ae]g) (?:tyvärr |desværre |dessverre )?(?:inte|ikke) "
    r"(?:hj[äæe]lp|trans[ck]ri)",
    # Finnish, Hungarian, Swahili
    r"\ben (?:valitettavasti )?(?:voi|pysty) (?:autta|litteroi|kuun|käsit)",
    r"\bnem tud(?:ok|om) .{0,16}(?:segíteni|átírni|leírni|meghallgatni|feldolgozni)",
    r"\bsiwezi ku(?:ku)?(?:saidia|nukuu|sikiliza)",
    # Slavic languages, Greek, Turkish
    r"\b(?:извините|простите|к сожалению|вибачте|на жаль)\b.{0,60}\bне мо[гж]у",
    r"\bне мо[гж]у .{0,12}(?:помочь|допомогти|транскриб|расшифр|розшифр|прослу|обработ|выполн)",
    r"\b(?:przepraszam|przykro mi|niestety)\b.{0,60}\bnie (?:mogę|jestem w stanie)",
    r"\bnie (?:mogę|jestem w stanie) .{0,16}(?:pomóc|transkry)|\bnem(?:ohu|ůžu) .{0,16}"
    r"(?:pomoc|přeps)",
    r"\bδεν μπορώ να .{0,8}(?:βοηθήσω|μεταγράψω|ακούσω|απομαγνητοφωνήσω)",
    r"\b(?:üzgünüm|maalesef)\b.{0,80}(?:[ae]m[ae]m|[ae]m[ıi]yorum)\b|\byardımcı olam(?:am|ıyorum)",
    # Arabic, Persian, Hebrew, Hindi, Urdu, Bengali, Tamil, Telugu
    r"(?:لا (?:أستطيع|استطيع|يمكنني)|لست قادر).{0,16}"
    r"(?:مساعد|نسخ|تفريغ|الاستماع|سماع|معالجة|تحويل)",
    r"(?:آسف|عذر|أعتذر).{0,60}لا (?:أستطيع|استطيع|يمكنني)|متأ?ا?سف.{0,60}نمی.?توانم",
    r"(?:לא|איני|אינני) (?:יכול|יכולה|מסוגל|אוכל) (?:לעזור|לתמלל|לסייע|להאזין)",
    r"(?:क्षमा|माफ|खेद).{0,80}(?:नहीं.{0,12}सकत|असमर्थ)|(?:मदद|सहायता|ट्रांसक्राइब) नहीं कर सकत",
    r"(?:معذرت|معاف).{0,80}نہیں.{0,12}سکت|দুঃখিত.{0,80}পার(?:ি|ছি|ব|বো) না",
    r"மன்னிக்கவும்.{0,80}(?:முடியா|இயலா|முடியவில்லை)|క్షమించండి.{0,80}లేను",
    # Chinese, Japanese, Korean, Thai, Vietnamese, Indonesian and Malay
    r"(?:抱歉|对不起|對不起|不好意思|唔好意思).{0,30}(?:无法|無法|不能|没办法|沒辦法|唔可以|唔到)",
    r"我(?:目前)?(?:无法|無法|不能).{0,8}(?:帮|幫|协助|協助|转录|轉錄|转写|处理|處理|听|聽|提供)",
    r"(?:申し訳|すみません|ごめんなさい).{0,60}(?:できません|かねます|られません)",
    r"(?:文字起こし|書き起こ|お手伝い|お応え).{0,16}(?:できません|かねます)",
    r"(?:죄송|미안).{0,60}수(?:는|가)? 없|(?:도와 ?드릴|도울|전사할|받아쓸|처리할) 수 없",
    r"(?:ขออภัย|ขอโทษ).{0,60}ไม่สามารถ|ไม่สามารถ(?:ช่วย|ถอด|ฟัง)",
    r"xin lỗi.{0,60}không thể|tôi không thể (?:giúp|hỗ trợ|chép|phiên âm|nghe|xử lý)",
    r"\bmaaf\b.{0,60}tidak (?:bisa|dapat|boleh)|saya tidak (?:bisa|dapat) "
    r"(?:membantu|mentranskrip)",
)  # fmt: skip

_MEDIUM = r"(?:audio|recording|clip|text|speech|passage|excerpt|conversation|message|call)"
DESCRIPTIONS = (
    r"\bthe (?:speakers?|narrator|caller)(?: in (?:the|this) \w+(?: \w+)?)? "
    r"(?:is|are|was|seems?|appears?|\w+s|said|\w+ed)\b",
    r"^\W*(?:someone|(?:the|a) (?:person|man|woman|user|customer|voice))(?: in (?:the|this) \w+)? "
    r"(?:is (?:talk|say|tell|describ|ask|explain|discuss|speak|request|inform|mention)ing"
    r"|(?:say|talk|tell|describe|ask|explain|mention|state|discusse|inform)s)\b",
    r"^\W*(?:they are|they're|s?he is|s?he's) (?:saying that|talking about|explaining|describing)",
    rf"\b(?:the|this|your) (?:provided )?{_MEDIUM}(?: clip| file| recording)? "
    r"(?:appears|seems|is about|is an?|is in|(?:describe|discusse|contain|feature|mention|talk|say"
    r"|state|explain|convey|indicate|refer|inform)s)\b",
    rf"^\W*in (?:the|this) {_MEDIUM}\b",
    r"^\W*(?:summary|translation|paraphrase)\W*:|\b(?:here's|here is) (?:a|the) (?:\w+ )?"
    r"(?:summary|translation)",
    r"^\W*(?:in summary|to summari[sz]e|it (?:sounds|seems|looks) like (?:you|someone|the|a))\b",
    r"\b(?:how (?:can|may) i (?:help|assist)|let me know if you|would you like me to)\b",
    r"\b(?:el|la) (?:hablante|audio|grabación) (?:está|habla|dice|describe|menciona|trata|parece)",
    r"\b(?:o|a) (?:falante|orador|áudio|gravação) (?:está|fala|diz|descreve|menciona|trata|parece)",
    r"\b(?:le locuteur|la locutrice|l'orateur|l'audio|l'enregistrement) "
    r"(?:parle|dit|décrit|explique|semble)",
    r"\b(?:der sprecher|die sprecherin|die aufnahme) (?:spricht|sagt|beschreibt|erklärt|handelt)",
    r"\bin (?:der|dieser) (?:aufnahme|audiodatei)\b|\b(?:il parlante|l'oratore|l'audio) "
    r"(?:parla|dice|descrive)",
    r"\bговорящий\b|\b(?:в|на) (?:этой )?(?:аудио)?записи (?:говорится|речь|обсужда)",
    r"说话[人者]|說話[人者]|[这這]段(?:音频|音頻|录音|錄音|语音)|話者は|話し手は|この音声"
    r"(?:は|では)|화자[는가]|이 (?:오디오|음성)[는은]",
)  # fmt: skip
